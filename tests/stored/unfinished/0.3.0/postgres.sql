--
-- PostgreSQL database dump
--

\restrict 69CZN9IXGlAaDJeJWazh70KdHUaCLzRPW62Rdnw6a7D3T7C3YFChz3KJSDzLebe

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: alembic_version; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);


--
-- Name: alias_events; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.alias_events (
    id bigint NOT NULL,
    alias text NOT NULL,
    at timestamp with time zone,
    action text NOT NULL,
    probe text,
    job text
);


--
-- Name: alias_events_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.alias_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: alias_events_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.alias_events_id_seq OWNED BY public.alias_events.id;


--
-- Name: alias_history; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.alias_history (
    id bigint NOT NULL,
    alias text NOT NULL,
    probe_id text NOT NULL
);


--
-- Name: alias_history_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.alias_history_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: alias_history_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.alias_history_id_seq OWNED BY public.alias_history.id;


--
-- Name: aliases; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.aliases (
    name text NOT NULL,
    probe_id text NOT NULL,
    updated_at timestamp with time zone NOT NULL
);


--
-- Name: dataset_lineages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.dataset_lineages (
    dataset_id text NOT NULL,
    ordinal integer NOT NULL,
    size integer NOT NULL,
    entries json NOT NULL
);


--
-- Name: dataset_rows; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.dataset_rows (
    dataset_id text NOT NULL,
    "position" integer NOT NULL,
    text text,
    messages json,
    label text,
    id text,
    split text,
    "group" text,
    fingerprint text NOT NULL,
    span json,
    labels json,
    weight double precision,
    project_row integer,
    tags json,
    line integer,
    kept json
);


--
-- Name: datasets; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.datasets (
    id text NOT NULL,
    name text,
    num_rows integer,
    labels json NOT NULL,
    warnings json NOT NULL,
    created_at timestamp with time zone NOT NULL,
    parent text,
    read json,
    project text,
    guards json,
    kept_columns json
);


--
-- Name: decision_metadata; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.decision_metadata (
    decision_id text NOT NULL,
    digest text NOT NULL
);


--
-- Name: decisions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.decisions (
    id text NOT NULL,
    guard_id text NOT NULL,
    outcome_id text NOT NULL,
    stream text,
    scores json NOT NULL,
    details json NOT NULL,
    text text,
    messages json,
    sampling_rate double precision NOT NULL
);


--
-- Name: guard_counts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.guard_counts (
    guard_id text NOT NULL,
    minute integer NOT NULL,
    outcome_id text NOT NULL,
    num_checks integer NOT NULL,
    num_unlogged integer NOT NULL
);


--
-- Name: guard_outcomes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.guard_outcomes (
    id text NOT NULL,
    guard_id text NOT NULL,
    outcome json NOT NULL
);


--
-- Name: guard_probes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.guard_probes (
    guard text NOT NULL,
    name text NOT NULL,
    probe_id text,
    alias text
);


--
-- Name: guards; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.guards (
    name text NOT NULL,
    id text NOT NULL,
    version integer NOT NULL,
    policy json NOT NULL,
    created_at timestamp with time zone NOT NULL,
    updated_at timestamp with time zone NOT NULL
);


--
-- Name: job_inputs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.job_inputs (
    job_id text NOT NULL,
    name text NOT NULL,
    target text NOT NULL
);


--
-- Name: jobs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.jobs (
    id text NOT NULL,
    kind text NOT NULL,
    model text NOT NULL,
    status text NOT NULL,
    progress json NOT NULL,
    request json NOT NULL,
    result json,
    error json,
    warnings json NOT NULL,
    attempts integer NOT NULL,
    idempotency_key text,
    created_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    expected_probe text
);


--
-- Name: models; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.models (
    name text NOT NULL,
    info json NOT NULL
);


--
-- Name: probe_weights; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.probe_weights (
    probe_id text NOT NULL,
    weights bytea NOT NULL,
    directions bytea
);


--
-- Name: probes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.probes (
    id text NOT NULL,
    card json NOT NULL
);


--
-- Name: project_answers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.project_answers (
    project_id text NOT NULL,
    "row" integer NOT NULL,
    status text NOT NULL,
    truth text,
    reason text,
    chance double precision,
    labeller text,
    held_until double precision,
    version integer NOT NULL,
    labelled_at timestamp with time zone
);


--
-- Name: project_rankings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.project_rankings (
    project_id text NOT NULL,
    version integer NOT NULL,
    offers json NOT NULL,
    findings json NOT NULL
);


--
-- Name: project_sources; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.project_sources (
    project_id text NOT NULL,
    start integer NOT NULL,
    size integer NOT NULL,
    dataset_id text NOT NULL,
    is_pool boolean NOT NULL
);


--
-- Name: project_vectors; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.project_vectors (
    project_id text NOT NULL,
    stage text NOT NULL,
    start integer NOT NULL,
    tensors bytea NOT NULL
);


--
-- Name: projects; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.projects (
    id text NOT NULL,
    definition json NOT NULL,
    job_id text NOT NULL,
    version integer NOT NULL,
    warnings json NOT NULL,
    created_at timestamp with time zone NOT NULL
);


--
-- Name: result_chunks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.result_chunks (
    job_id text NOT NULL,
    start bigint NOT NULL,
    size integer NOT NULL,
    lines text NOT NULL,
    num_cached_tokens bigint DEFAULT '0'::bigint NOT NULL
);


--
-- Name: tasks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tasks (
    id bigint NOT NULL,
    job_id text NOT NULL,
    model text NOT NULL,
    turn integer NOT NULL,
    attempts integer NOT NULL,
    failures integer NOT NULL,
    claim_token text,
    lease_ends double precision,
    kind text NOT NULL,
    payload json
);


--
-- Name: tasks_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.tasks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: tasks_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.tasks_id_seq OWNED BY public.tasks.id;


--
-- Name: alias_events id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.alias_events ALTER COLUMN id SET DEFAULT nextval('public.alias_events_id_seq'::regclass);


--
-- Name: alias_history id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.alias_history ALTER COLUMN id SET DEFAULT nextval('public.alias_history_id_seq'::regclass);


--
-- Name: tasks id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tasks ALTER COLUMN id SET DEFAULT nextval('public.tasks_id_seq'::regclass);


--
-- Data for Name: alembic_version; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.alembic_version (version_num) FROM stdin;
0009
\.


--
-- Data for Name: alias_events; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.alias_events (id, alias, at, action, probe, job) FROM stdin;
1	tone	2026-12-31 20:47:34.309289+00	promote	probe_0663f422064ce52b58f2d57b95	job_0663f4220567ce4310dec8c35f
\.


--
-- Data for Name: alias_history; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.alias_history (id, alias, probe_id) FROM stdin;
\.


--
-- Data for Name: aliases; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.aliases (name, probe_id, updated_at) FROM stdin;
tone	probe_0663f422064ce52b58f2d57b95	2026-12-31 20:47:34.309289+00
\.


--
-- Data for Name: dataset_lineages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.dataset_lineages (dataset_id, ordinal, size, entries) FROM stdin;
\.


--
-- Data for Name: dataset_rows; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.dataset_rows (dataset_id, "position", text, messages, label, id, split, "group", fingerprint, span, labels, weight, project_row, tags, line, kept) FROM stdin;
ds_0663f421f9b6dac7ce1c92b9d2	0	0 0 superb superb kind kind lovely kind	\N	zebra	\N	\N	\N	d42ebbe4750b522ab3548408	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	1	0 1 awful rude rude stale awful stale	\N	apple	\N	\N	\N	0e326dde09db36ebc70aa598	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	2	0 2 kind superb lovely kind superb superb	\N	zebra	\N	\N	\N	452166ab08d4f8e3f836339c	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	3	0 3 awful awful rude stale awful stale	\N	apple	\N	\N	\N	213d42c56952dcd3b0dd1e41	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	4	0 4 kind warm kind lovely superb superb	\N	zebra	\N	\N	\N	d98859a766560c2a53e9609b	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	5	0 5 rude awful rude awful stale cold	\N	apple	\N	\N	\N	b28ca1171ba97e8b1d4f8b0d	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	6	0 6 lovely kind superb lovely warm kind	\N	zebra	\N	\N	\N	c0e2d4f8d8ea6bd62a04a6e8	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	7	0 7 awful cold rude awful cold stale	\N	apple	\N	\N	\N	8ec00833baea86470df52cbf	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	8	0 8 warm superb superb kind warm kind	\N	zebra	\N	\N	\N	d5c00f6db60bc41a6ab1af6e	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	9	0 9 stale awful cold stale stale stale	\N	apple	\N	\N	\N	eb37d58efa88b144101d1123	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	10	0 10 superb lovely superb lovely lovely kind	\N	zebra	\N	\N	\N	e876d7201eb71a2ffdcd71f8	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	11	0 11 stale rude stale rude cold cold	\N	apple	\N	\N	\N	353f0a61d95786621f7457ab	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	12	0 12 lovely lovely kind warm superb superb	\N	zebra	\N	\N	\N	ee38eeaa5034d0dedcb2b226	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	13	0 13 awful awful awful awful stale rude	\N	apple	\N	\N	\N	235e73fd0b6d9e81ca7b30ae	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	14	0 14 lovely kind superb superb superb lovely	\N	zebra	\N	\N	\N	6d417445596805bd031dd2af	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	15	0 15 awful stale rude stale awful awful	\N	apple	\N	\N	\N	6561960d3792555fcf943fd7	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	16	0 16 superb warm lovely kind lovely superb	\N	zebra	\N	\N	\N	bd3adfc8f8bf686acacb96bc	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	17	0 17 cold stale cold cold awful rude	\N	apple	\N	\N	\N	b822306fa7bd783d201d6ee7	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	18	0 18 superb warm warm lovely warm lovely	\N	zebra	\N	\N	\N	a77b23430db22225593e0d81	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	19	0 19 awful stale stale cold stale stale	\N	apple	\N	\N	\N	034dcff5cae189b49c27eef5	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	20	0 20 lovely kind kind superb warm warm	\N	zebra	\N	\N	\N	929023e8dd3c2458266034c3	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	21	0 21 awful cold cold cold awful awful	\N	apple	\N	\N	\N	2d6ea322802e9b22d94d32b3	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	22	0 22 warm kind warm kind warm lovely	\N	zebra	\N	\N	\N	3cebb6ef668f430bf4e73611	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	23	0 23 rude cold stale cold cold awful	\N	apple	\N	\N	\N	484f5bf72e139129a29c312c	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	24	0 24 warm kind lovely superb superb warm	\N	zebra	\N	\N	\N	9a78e714eaac164cf8bdb8e7	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	25	0 25 stale awful cold stale awful rude	\N	apple	\N	\N	\N	24abea3b1a411b05b29193e8	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	26	0 26 kind lovely kind warm kind kind	\N	zebra	\N	\N	\N	07ecb83cf336d6435b76148e	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	27	0 27 stale stale rude rude awful rude	\N	apple	\N	\N	\N	0da6d6438a7a8f2737b51e0c	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	28	0 28 lovely warm lovely kind warm kind	\N	zebra	\N	\N	\N	9144fb322046443a059e731a	\N	\N	\N	\N	\N	\N	\N
ds_0663f421f9b6dac7ce1c92b9d2	29	0 29 cold awful rude rude rude awful	\N	apple	\N	\N	\N	e05aba65a384642d9f78280d	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	0	0 0 superb superb kind kind lovely kind	\N	zebra	\N	\N	\N	d42ebbe4750b522ab3548408	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	1	0 1 awful rude rude stale awful stale	\N	apple	\N	\N	\N	0e326dde09db36ebc70aa598	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	2	0 2 kind superb lovely kind superb superb	\N	zebra	\N	\N	\N	452166ab08d4f8e3f836339c	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	3	0 3 awful awful rude stale awful stale	\N	apple	\N	\N	\N	213d42c56952dcd3b0dd1e41	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	4	0 4 kind warm kind lovely superb superb	\N	zebra	\N	\N	\N	d98859a766560c2a53e9609b	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	5	0 5 rude awful rude awful stale cold	\N	apple	\N	\N	\N	b28ca1171ba97e8b1d4f8b0d	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	6	0 6 lovely kind superb lovely warm kind	\N	zebra	\N	\N	\N	c0e2d4f8d8ea6bd62a04a6e8	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	7	0 7 awful cold rude awful cold stale	\N	apple	\N	\N	\N	8ec00833baea86470df52cbf	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	8	0 8 warm superb superb kind warm kind	\N	zebra	\N	\N	\N	d5c00f6db60bc41a6ab1af6e	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	9	0 9 stale awful cold stale stale stale	\N	apple	\N	\N	\N	eb37d58efa88b144101d1123	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	10	0 10 superb lovely superb lovely lovely kind	\N	zebra	\N	\N	\N	e876d7201eb71a2ffdcd71f8	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	11	0 11 stale rude stale rude cold cold	\N	apple	\N	\N	\N	353f0a61d95786621f7457ab	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	12	0 12 lovely lovely kind warm superb superb	\N	zebra	\N	\N	\N	ee38eeaa5034d0dedcb2b226	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	13	0 13 awful awful awful awful stale rude	\N	apple	\N	\N	\N	235e73fd0b6d9e81ca7b30ae	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	14	0 14 lovely kind superb superb superb lovely	\N	zebra	\N	\N	\N	6d417445596805bd031dd2af	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	15	0 15 awful stale rude stale awful awful	\N	apple	\N	\N	\N	6561960d3792555fcf943fd7	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	16	0 16 superb warm lovely kind lovely superb	\N	zebra	\N	\N	\N	bd3adfc8f8bf686acacb96bc	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	17	0 17 cold stale cold cold awful rude	\N	apple	\N	\N	\N	b822306fa7bd783d201d6ee7	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	18	0 18 superb warm warm lovely warm lovely	\N	zebra	\N	\N	\N	a77b23430db22225593e0d81	\N	\N	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	19	0 19 awful stale stale cold stale stale	\N	apple	\N	\N	\N	034dcff5cae189b49c27eef5	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	0	1 0 warm superb superb kind kind kind	\N	zebra	\N	\N	\N	539ef90e4653ea949778f125	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	1	1 1 stale awful cold cold awful rude	\N	apple	\N	\N	\N	13b046cf115b717d93c39c81	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	2	1 2 superb warm kind lovely warm superb	\N	zebra	\N	\N	\N	71e07d0bc2c49528cad033e7	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	3	1 3 awful cold cold stale awful rude	\N	apple	\N	\N	\N	02ce4f278b7b2810a442eb4f	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	4	1 4 warm kind warm warm kind kind	\N	zebra	\N	\N	\N	15116e298e56f23324c0dc5c	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	5	1 5 cold cold cold rude rude cold	\N	apple	\N	\N	\N	c077ae5d339f0bce22a4592d	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	6	1 6 superb lovely lovely warm superb superb	\N	zebra	\N	\N	\N	5447cbe691042b8d9859fc72	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	7	1 7 cold rude stale stale awful rude	\N	apple	\N	\N	\N	b92dae17c6b4a77e9b294cbd	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	8	1 8 superb lovely kind lovely superb superb	\N	zebra	\N	\N	\N	980d8064b0effadd2b6e6e32	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	9	1 9 stale stale cold cold awful rude	\N	apple	\N	\N	\N	6eb9e0c568fa60f52014268f	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	10	1 10 warm lovely lovely lovely kind kind	\N	zebra	\N	\N	\N	c6f81032e53b6e1247c1e9f3	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	11	1 11 stale awful stale rude rude cold	\N	apple	\N	\N	\N	13c9299c604d397733c04edd	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	12	1 12 warm lovely superb lovely kind warm	\N	zebra	\N	\N	\N	6b4aeb89846c65c89feaf43e	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	13	1 13 stale awful awful stale awful cold	\N	apple	\N	\N	\N	7fa900383b3ce8426017c3af	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	14	1 14 lovely superb lovely kind kind lovely	\N	zebra	\N	\N	\N	2271f5dfcefc1364d3b8c68b	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	15	1 15 awful cold awful awful awful stale	\N	apple	\N	\N	\N	34521a163d88db1359e692d6	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	16	1 16 superb lovely lovely kind warm superb	\N	zebra	\N	\N	\N	c6166f5bd0611a72f02c84fc	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	17	1 17 stale cold stale rude rude rude	\N	apple	\N	\N	\N	55f9a81c672826aa7bb32370	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	18	1 18 lovely lovely lovely kind warm warm	\N	zebra	\N	\N	\N	d6bebf64a20a3775c8160233	\N	\N	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	19	1 19 cold stale awful awful awful awful	\N	apple	\N	\N	\N	c33c0f0152b4c25ec9987bb7	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	0	stale table awful the awful awful cold rude rude 0-0	\N	\N	\N	\N	\N	9a70c7e9b1bb225f12411863	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	1	stale stale kind rude awful awful stale menu was 0-1	\N	\N	\N	\N	\N	5e7c33f4aafe14b618ab9346	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	2	cold rude stale and menu lunch coffee awful awful 0-2	\N	\N	\N	\N	\N	b29b316fa4c2f0689e06c3bb	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	3	kind warm superb superb cold awful cold superb rude 0-3	\N	\N	\N	\N	\N	694c171a5ea78b9e58b1d838	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	4	superb menu coffee rude lovely stale awful stale rude 0-4	\N	\N	\N	\N	\N	d5feef2d920ac03bcc87a7fd	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	5	coffee awful cold stale stale and cold cold stale 0-5	\N	\N	\N	\N	\N	2cdb37020b455821bcfd2f1f	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	6	cold kind and rude the superb awful cold stale 0-6	\N	\N	\N	\N	\N	5740be00590a1e650babf146	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	7	warm very very rude lovely warm kind lovely lovely 0-7	\N	\N	\N	\N	\N	bd5f9569e0fe3ca29d0f71c3	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	8	cold stale stale awful awful menu cold cold warm 0-8	\N	\N	\N	\N	\N	63f239e28553ff653884156a	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	9	awful awful cold cold stale lovely rude menu awful 0-9	\N	\N	\N	\N	\N	ee6f62ede158069ad88fd8ed	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	10	cold cold rude stale lovely the awful table lunch 0-10	\N	\N	\N	\N	\N	88cfa3d08c8c71510a8cd6a5	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	11	kind coffee lovely stale superb rude warm kind superb 0-11	\N	\N	\N	\N	\N	73595badcca7dcd24a0d40df	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	12	cold stale warm warm cold rude menu was was 0-12	\N	\N	\N	\N	\N	0ec162b25a8b9bf8e1f69d0c	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	13	warm cold awful warm stale awful the cold very 0-13	\N	\N	\N	\N	\N	ea398a6df7b90048361c2b08	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	14	was cold awful stale the kind warm rude coffee 0-14	\N	\N	\N	\N	\N	b5656d7a6557a7740c0a11d9	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	15	rude menu superb warm warm kind rude and and 0-15	\N	\N	\N	\N	\N	53bca03531aa669f32a972b8	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	16	cold stale rude rude lunch menu the warm cold 0-16	\N	\N	\N	\N	\N	e6ffdebc59961e0efd53795f	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	17	rude cold stale table cold lovely rude rude kind 0-17	\N	\N	\N	\N	\N	9b164d54527fb1351abe63ad	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	18	rude cold coffee rude lovely cold lovely menu cold 0-18	\N	\N	\N	\N	\N	321cdb0f1c22a7f3eca86bf8	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	19	menu rude coffee warm stale kind kind lovely awful 0-19	\N	\N	\N	\N	\N	22d9bf72d48868daeeeba97e	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	20	warm awful stale superb superb cold very rude stale 0-20	\N	\N	\N	\N	\N	023fb58203c80cf430405159	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	21	rude stale cold coffee stale table stale was coffee 0-21	\N	\N	\N	\N	\N	46a39fc92acd70c0930c9c16	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	22	stale rude rude and stale menu stale lovely table 0-22	\N	\N	\N	\N	\N	40ab3c90c7d1375a81040bf9	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	23	kind kind superb the rude awful and warm and 0-23	\N	\N	\N	\N	\N	8a93719907b16e19e7bba2f5	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220eee564cf978450c4d	0	4 0 warm warm kind warm warm kind	\N	zebra	\N	\N	\N	9d42699a96e0b43882093629	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220eee564cf978450c4d	1	4 1 awful awful awful cold stale rude	\N	apple	\N	\N	\N	1c6df22d13e39b9f9e8cf867	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220eee564cf978450c4d	2	4 2 warm warm warm superb superb superb	\N	zebra	\N	\N	\N	1a46639c0e31e6a33e51f2cd	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220eee564cf978450c4d	3	4 3 awful cold rude stale stale awful	\N	apple	\N	\N	\N	c3f023581955922797818e5c	\N	\N	\N	\N	\N	\N	\N
ds_0663f422165cfb9cc9aec23642	0	the lunch lunch menu menu coffee menu lunch menu	\N	\N	\N	\N	\N	5a8e0338e20295608a63bae6	\N	\N	\N	\N	[]	\N	\N
ds_0663f422165cfb9cc9aec23642	1	the lunch kind stale warm table cold kind table	\N	\N	\N	\N	\N	892553dc9ef868c794ed5643	\N	\N	\N	\N	[{"start":10,"end":14,"label":"GOOD"},{"start":15,"end":20,"label":"BAD"},{"start":21,"end":25,"label":"GOOD"},{"start":32,"end":36,"label":"BAD"},{"start":37,"end":41,"label":"GOOD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	2	the stale awful cold stale table superb stale lovely	\N	\N	\N	\N	\N	be4a566d3ca11e9bdcf74913	\N	\N	\N	\N	[{"start":4,"end":9,"label":"BAD"},{"start":10,"end":15,"label":"BAD"},{"start":16,"end":20,"label":"BAD"},{"start":21,"end":26,"label":"BAD"},{"start":33,"end":39,"label":"GOOD"},{"start":40,"end":45,"label":"BAD"},{"start":46,"end":52,"label":"GOOD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	3	the lunch menu coffee kind stale awful lunch rude	\N	\N	\N	\N	\N	b538db79a16a283e039dcdf0	\N	\N	\N	\N	[{"start":22,"end":26,"label":"GOOD"},{"start":27,"end":32,"label":"BAD"},{"start":33,"end":38,"label":"BAD"},{"start":45,"end":49,"label":"BAD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	4	the table cold warm table superb coffee rude lovely	\N	\N	\N	\N	\N	c4bcaa2f81198baa3ff3fc89	\N	\N	\N	\N	[{"start":10,"end":14,"label":"BAD"},{"start":15,"end":19,"label":"GOOD"},{"start":26,"end":32,"label":"GOOD"},{"start":40,"end":44,"label":"BAD"},{"start":45,"end":51,"label":"GOOD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	5	the table menu lunch table menu lunch table coffee	\N	\N	\N	\N	\N	61f30f4f71d27364c6277dc4	\N	\N	\N	\N	[]	\N	\N
ds_0663f4220a4d3e10a1ad88e847	0	2 0 superb superb warm warm superb lovely	\N	zebra	\N	\N	\N	1604bdbd45b94b74246eae16	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	1	2 1 stale rude stale stale stale cold	\N	apple	\N	\N	\N	0fa9b2043f9bb230da76caa2	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	2	2 2 kind kind lovely superb superb lovely	\N	zebra	\N	\N	\N	01a38a2f852d9ee383d53d62	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	3	2 3 rude rude cold cold rude rude	\N	apple	\N	\N	\N	1d7676cc0929453d1d207f86	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	4	2 4 kind superb lovely lovely warm warm	\N	zebra	\N	\N	\N	1534fe7e9d78f46b0bd57326	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	5	2 5 rude cold stale awful stale cold	\N	apple	\N	\N	\N	c6ec9826829617b0630c6fc0	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	6	2 6 superb superb lovely superb superb superb	\N	zebra	\N	\N	\N	417d1e0b4e73500d0362d543	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	7	2 7 rude awful awful cold awful stale	\N	apple	\N	\N	\N	f29a2397ca3b14a4c49fdd6b	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	8	2 8 kind lovely kind superb lovely superb	\N	zebra	\N	\N	\N	29f01494cf97e72e2d1c758e	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	9	2 9 rude awful awful rude stale awful	\N	apple	\N	\N	\N	2a57532bcdcd4b2528f7ddaa	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	10	2 10 lovely kind warm kind lovely warm	\N	zebra	\N	\N	\N	99251d2caee57b0a1d3da17c	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	11	2 11 awful rude awful rude awful stale	\N	apple	\N	\N	\N	924a93f56341b20db13ff1a6	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	12	2 12 lovely lovely lovely lovely kind warm	\N	zebra	\N	\N	\N	1ff1fa4c6a21da99fab4389c	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	13	2 13 stale awful stale cold awful stale	\N	apple	\N	\N	\N	f274dbbe4a3c31fe73cfe697	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	14	2 14 superb warm lovely warm lovely kind	\N	zebra	\N	\N	\N	eddbb25cdf35ef6b66cd485f	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	15	2 15 cold awful cold stale awful cold	\N	apple	\N	\N	\N	c334e17505f109ba517ca9a2	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	16	2 16 warm superb kind lovely warm kind	\N	zebra	\N	\N	\N	73037e36a38a6c275e458e2d	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	17	2 17 cold stale cold awful cold stale	\N	apple	\N	\N	\N	665b8f4c2b68b3840f9adabe	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	18	2 18 warm kind superb warm warm lovely	\N	zebra	\N	\N	\N	53a212fa225be121bde661fc	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	19	2 19 rude cold awful cold cold rude	\N	apple	\N	\N	\N	793b7a3f3be38a66b6a789b4	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220bd8ab7519efc7a5ef	0	rude cold stale cold the cold table cold coffee 99-0	\N	apple	\N	\N	\N	9758f46e0ac72516cb4cc766	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220bd8ab7519efc7a5ef	1	kind cold cold coffee menu rude awful lunch kind 99-1	\N	apple	\N	\N	\N	6d7a6380042e27adabc87f97	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220bd8ab7519efc7a5ef	2	stale very rude awful warm awful superb lovely cold 99-2	\N	apple	\N	\N	\N	9cb479293f60ff85616a3f08	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220bd8ab7519efc7a5ef	3	kind superb stale warm warm warm kind cold rude 99-3	\N	zebra	\N	\N	\N	7127030df76e086a88f5a6b1	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220bd8ab7519efc7a5ef	4	warm rude lunch awful the lovely awful cold lunch 99-4	\N	apple	\N	\N	\N	ffddd262ac027ddb8ccda359	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220bd8ab7519efc7a5ef	5	rude rude superb awful cold and rude awful awful 99-5	\N	apple	\N	\N	\N	4ee269faaaf6b4cf877e783d	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220bd8ab7519efc7a5ef	6	rude rude rude kind lunch rude awful was was 99-6	\N	apple	\N	\N	\N	b63aeddde3fab7946e734315	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220bd8ab7519efc7a5ef	7	awful warm kind warm the lovely very superb cold 99-7	\N	zebra	\N	\N	\N	ec3e7edf44d7bbe6fc3bdea4	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220e7f79c69a1148170b	0	3 0 warm lovely kind lovely lovely warm	\N	zebra	\N	\N	\N	98cc5b2a1e51af92d82cd232	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220e7f79c69a1148170b	1	3 1 cold awful rude cold awful rude	\N	apple	\N	\N	\N	88bf57684d9f4453272786d5	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220e7f79c69a1148170b	2	3 2 superb kind lovely warm lovely superb	\N	zebra	\N	\N	\N	9ba48faa0386e8e562631f1a	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220e7f79c69a1148170b	3	3 3 stale stale stale cold awful stale	\N	apple	\N	\N	\N	369abeb38614682dd9da8bc2	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220e7f79c69a1148170b	4	3 4 kind warm superb kind lovely superb	\N	zebra	\N	\N	\N	60d1cdaa8d79f0777e8a3372	\N	\N	\N	\N	\N	\N	\N
ds_0663f4220e7f79c69a1148170b	5	3 5 stale awful rude awful rude awful	\N	apple	\N	\N	\N	9e762f273b41c1aac6a8beb3	\N	\N	\N	\N	\N	\N	\N
ds_0663f42217b8f4a9ff45de0148	0	5 0 lovely lovely superb superb lovely superb	\N	zebra	\N	\N	\N	dd7a369aad26699a3882c721	\N	\N	\N	\N	\N	\N	\N
ds_0663f42217b8f4a9ff45de0148	1	5 1 cold rude awful stale awful cold	\N	apple	\N	\N	\N	75aa74cd54a8835c97893dd6	\N	\N	\N	\N	\N	\N	\N
ds_0663f42217b8f4a9ff45de0148	2	5 2 kind warm lovely lovely warm warm	\N	zebra	\N	\N	\N	e71d17dca8e148749b30d123	\N	\N	\N	\N	\N	\N	\N
ds_0663f42217b8f4a9ff45de0148	3	5 3 rude awful awful cold awful cold	\N	apple	\N	\N	\N	89e5fd11aa6aa67ffd982b26	\N	\N	\N	\N	\N	\N	\N
ds_0663f422165cfb9cc9aec23642	6	the lunch awful cold lunch menu menu warm stale	\N	\N	\N	\N	\N	c197d53b68e064d792323a1a	\N	\N	\N	\N	[{"start":10,"end":15,"label":"BAD"},{"start":16,"end":20,"label":"BAD"},{"start":37,"end":41,"label":"GOOD"},{"start":42,"end":47,"label":"BAD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	7	the menu warm superb warm rude warm awful kind	\N	\N	\N	\N	\N	6f069a5bc234350595f8d0e3	\N	\N	\N	\N	[{"start":9,"end":13,"label":"GOOD"},{"start":14,"end":20,"label":"GOOD"},{"start":21,"end":25,"label":"GOOD"},{"start":26,"end":30,"label":"BAD"},{"start":31,"end":35,"label":"GOOD"},{"start":36,"end":41,"label":"BAD"},{"start":42,"end":46,"label":"GOOD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	8	the kind lunch kind coffee kind table lunch coffee	\N	\N	\N	\N	\N	16dda428f81f6b0a2983ca79	\N	\N	\N	\N	[{"start":4,"end":8,"label":"GOOD"},{"start":15,"end":19,"label":"GOOD"},{"start":27,"end":31,"label":"GOOD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	9	the kind lovely lunch menu cold stale stale rude	\N	\N	\N	\N	\N	ab3087ce4a3f01ab4606954a	\N	\N	\N	\N	[{"start":4,"end":8,"label":"GOOD"},{"start":9,"end":15,"label":"GOOD"},{"start":27,"end":31,"label":"BAD"},{"start":32,"end":37,"label":"BAD"},{"start":38,"end":43,"label":"BAD"},{"start":44,"end":48,"label":"BAD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	10	the lunch lunch coffee menu coffee menu lunch lunch	\N	\N	\N	\N	\N	71179dc5b6ede1369bf525f5	\N	\N	\N	\N	[]	\N	\N
ds_0663f422165cfb9cc9aec23642	11	the stale kind awful kind lunch lovely awful stale	\N	\N	\N	\N	\N	a88a936b721bf36a08b961d1	\N	\N	\N	\N	[{"start":4,"end":9,"label":"BAD"},{"start":10,"end":14,"label":"GOOD"},{"start":15,"end":20,"label":"BAD"},{"start":21,"end":25,"label":"GOOD"},{"start":32,"end":38,"label":"GOOD"},{"start":39,"end":44,"label":"BAD"},{"start":45,"end":50,"label":"BAD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	12	the cold menu kind lunch lovely rude lunch superb	\N	\N	\N	\N	\N	8f2f45666406f4d4b512a4d6	\N	\N	\N	\N	[{"start":4,"end":8,"label":"BAD"},{"start":14,"end":18,"label":"GOOD"},{"start":25,"end":31,"label":"GOOD"},{"start":32,"end":36,"label":"BAD"},{"start":43,"end":49,"label":"GOOD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	13	the menu lunch cold menu rude menu coffee superb	\N	\N	\N	\N	\N	0efa86dfc949a9738540718b	\N	\N	\N	\N	[{"start":15,"end":19,"label":"BAD"},{"start":25,"end":29,"label":"BAD"},{"start":42,"end":48,"label":"GOOD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	14	the table kind stale warm lovely table lovely kind	\N	\N	\N	\N	\N	ee4543e218cd8f51cddc74fa	\N	\N	\N	\N	[{"start":10,"end":14,"label":"GOOD"},{"start":15,"end":20,"label":"BAD"},{"start":21,"end":25,"label":"GOOD"},{"start":26,"end":32,"label":"GOOD"},{"start":39,"end":45,"label":"GOOD"},{"start":46,"end":50,"label":"GOOD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	15	the coffee menu menu lunch table table lunch table	\N	\N	\N	\N	\N	7cdefc3bce93ca3425e9493d	\N	\N	\N	\N	[]	\N	\N
ds_0663f422165cfb9cc9aec23642	16	the menu lunch cold stale table coffee menu table	\N	\N	\N	\N	\N	d299efc9d12c0e1eeb17d43b	\N	\N	\N	\N	[{"start":15,"end":19,"label":"BAD"},{"start":20,"end":25,"label":"BAD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	17	the lunch lovely menu coffee warm table menu awful	\N	\N	\N	\N	\N	4aa5fb9a96ec37120b8420f9	\N	\N	\N	\N	[{"start":10,"end":16,"label":"GOOD"},{"start":29,"end":33,"label":"GOOD"},{"start":45,"end":50,"label":"BAD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	18	the lunch menu superb rude stale coffee lovely awful	\N	\N	\N	\N	\N	5685cb7e9fe9dec27f42336b	\N	\N	\N	\N	[{"start":15,"end":21,"label":"GOOD"},{"start":22,"end":26,"label":"BAD"},{"start":27,"end":32,"label":"BAD"},{"start":40,"end":46,"label":"GOOD"},{"start":47,"end":52,"label":"BAD"}]	\N	\N
ds_0663f422165cfb9cc9aec23642	19	the table lovely rude menu table kind lunch coffee	\N	\N	\N	\N	\N	1e83cf5e2dd2afeaf94414aa	\N	\N	\N	\N	[{"start":10,"end":16,"label":"GOOD"},{"start":17,"end":21,"label":"BAD"},{"start":33,"end":37,"label":"GOOD"}]	\N	\N
ds_0663f42218a19d9c07e5cc2526	0	6 0 superb superb kind kind warm lovely	\N	zebra	\N	\N	\N	df95f04bed4633b6a8922220	\N	\N	\N	\N	\N	\N	\N
ds_0663f42218a19d9c07e5cc2526	1	6 1 rude awful rude awful rude awful	\N	apple	\N	\N	\N	c6f58515d770b8d7bd0a5bf1	\N	\N	\N	\N	\N	\N	\N
ds_0663f42218a19d9c07e5cc2526	2	6 2 lovely kind lovely lovely warm lovely	\N	zebra	\N	\N	\N	8021039ee3ddd5d6dbf254c2	\N	\N	\N	\N	\N	\N	\N
ds_0663f42218a19d9c07e5cc2526	3	6 3 awful rude awful stale awful rude	\N	apple	\N	\N	\N	a48e353a92ca55758e2fa8d1	\N	\N	\N	\N	\N	\N	\N
ds_0663f42218a19d9c07e5cc2526	4	6 4 warm superb superb kind warm warm	\N	zebra	\N	\N	\N	f1c85d06186ad2d6ee3445a1	\N	\N	\N	\N	\N	\N	\N
ds_0663f42218a19d9c07e5cc2526	5	6 5 stale rude awful stale cold stale	\N	apple	\N	\N	\N	25945b353b7eba53ad58e4af	\N	\N	\N	\N	\N	\N	\N
ds_0663f42218a19d9c07e5cc2526	6	6 6 kind superb superb lovely lovely lovely	\N	zebra	\N	\N	\N	55e017f9d2a3ef8181f8b4b6	\N	\N	\N	\N	\N	\N	\N
ds_0663f42218a19d9c07e5cc2526	7	6 7 awful awful cold rude stale rude	\N	apple	\N	\N	\N	381c7fcc566ebb01554ac099	\N	\N	\N	\N	\N	\N	\N
ds_0663f42218a19d9c07e5cc2526	8	6 8 lovely warm superb lovely warm lovely	\N	zebra	\N	\N	\N	25ca70f8b568aca046f3ba9b	\N	\N	\N	\N	\N	\N	\N
ds_0663f42218a19d9c07e5cc2526	9	6 9 rude cold rude cold cold awful	\N	apple	\N	\N	\N	eaf394a1ff82763116ee4313	\N	\N	\N	\N	\N	\N	\N
\.


--
-- Data for Name: datasets; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.datasets (id, name, num_rows, labels, warnings, created_at, parent, read, project, guards, kept_columns) FROM stdin;
ds_0663f421f9b6dac7ce1c92b9d2	\N	30	{"num_distinct": 2, "counts": {"zebra": 15, "apple": 15}}	[]	2026-12-31 20:47:33.453073+00	\N	\N	\N	\N	\N
ds_0663f42207a741819d3b47a68f	\N	20	{"num_distinct": 2, "counts": {"zebra": 10, "apple": 10}}	[]	2026-12-31 20:47:34.363237+00	\N	\N	\N	\N	\N
ds_0663f42209f1c261e123c9bb79	\N	20	{"num_distinct": 2, "counts": {"zebra": 10, "apple": 10}}	[]	2026-12-31 20:47:34.51311+00	\N	\N	\N	\N	\N
ds_0663f4220a4d3e10a1ad88e847	\N	20	{"num_distinct": 2, "counts": {"zebra": 10, "apple": 10}}	[]	2026-12-31 20:47:34.537096+00	\N	\N	\N	\N	\N
ds_0663f4220aef711cb415511222	\N	24	{"num_distinct": 0, "counts": {}}	[]	2026-12-31 20:47:34.578032+00	\N	\N	\N	\N	\N
ds_0663f4220bd8ab7519efc7a5ef	examples of project_0663f4220b7df85fcd6398f9e5	8	{"num_distinct": 2, "counts": {"apple": 6, "zebra": 2}}	[]	2026-12-31 20:47:34.637246+00	\N	\N	\N	\N	\N
ds_0663f4220e7f79c69a1148170b	\N	6	{"num_distinct": 2, "counts": {"zebra": 3, "apple": 3}}	[]	2026-12-31 20:47:34.812314+00	\N	\N	\N	\N	\N
ds_0663f4220eee564cf978450c4d	\N	4	{"num_distinct": 2, "counts": {"zebra": 2, "apple": 2}}	[]	2026-12-31 20:47:34.840493+00	\N	\N	\N	\N	\N
ds_0663f422165cfb9cc9aec23642	\N	20	{"num_distinct": 2, "counts": {"GOOD": 38, "BAD": 37}, "tagging": true}	[]	2026-12-31 20:47:35.327704+00	\N	\N	\N	\N	\N
ds_0663f42217b8f4a9ff45de0148	\N	4	{"num_distinct": 2, "counts": {"zebra": 2, "apple": 2}}	[]	2026-12-31 20:47:35.416016+00	\N	\N	\N	\N	\N
ds_0663f42218a19d9c07e5cc2526	\N	10	{"num_distinct": 2, "counts": {"zebra": 5, "apple": 5}}	[]	2026-12-31 20:47:35.475702+00	\N	\N	\N	\N	\N
\.


--
-- Data for Name: decision_metadata; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.decision_metadata (decision_id, digest) FROM stdin;
\.


--
-- Data for Name: decisions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.decisions (id, guard_id, outcome_id, stream, scores, details, text, messages, sampling_rate) FROM stdin;
\.


--
-- Data for Name: guard_counts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.guard_counts (guard_id, minute, outcome_id, num_checks, num_unlogged) FROM stdin;
\.


--
-- Data for Name: guard_outcomes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.guard_outcomes (id, guard_id, outcome) FROM stdin;
\.


--
-- Data for Name: guard_probes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.guard_probes (guard, name, probe_id, alias) FROM stdin;
\.


--
-- Data for Name: guards; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.guards (name, id, version, policy, created_at, updated_at) FROM stdin;
\.


--
-- Data for Name: job_inputs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.job_inputs (job_id, name, target) FROM stdin;
job_0663f421fb50538f64592c543d	ds_0663f421f9b6dac7ce1c92b9d2	ds_0663f421f9b6dac7ce1c92b9d2
job_0663f4220567ce4310dec8c35f	probe_0663f4220145b7809c346e777e	probe_0663f4220145b7809c346e777e
job_0663f422086500431ea1bc788b	ds_0663f42207a741819d3b47a68f	ds_0663f42207a741819d3b47a68f
job_0663f4220c350b597df58b1436	probe_0663f4220145b7809c346e777e	probe_0663f4220145b7809c346e777e
job_0663f4220c350b597df58b1436	ds_0663f4220aef711cb415511222	ds_0663f4220aef711cb415511222
job_0663f4220c350b597df58b1436	ds_0663f4220bd8ab7519efc7a5ef	ds_0663f4220bd8ab7519efc7a5ef
job_0663f4220fe05ac91565a2f69d	probe_0663f4220145b7809c346e777e	probe_0663f4220145b7809c346e777e
job_0663f4220fe05ac91565a2f69d	tone	probe_0663f422064ce52b58f2d57b95
job_0663f4220fe05ac91565a2f69d	ds_0663f4220e7f79c69a1148170b	ds_0663f4220e7f79c69a1148170b
job_0663f4220fe05ac91565a2f69d	ds_0663f4220eee564cf978450c4d	ds_0663f4220eee564cf978450c4d
job_0663f42210900b83018a7a24ac	ds_0663f42209f1c261e123c9bb79	ds_0663f42209f1c261e123c9bb79
job_0663f42210900b83018a7a24ac	ds_0663f4220a4d3e10a1ad88e847	ds_0663f4220a4d3e10a1ad88e847
job_0663f422175f7b4544afdfdab5	ds_0663f422165cfb9cc9aec23642	ds_0663f422165cfb9cc9aec23642
job_0663f422185de7af834969ac9d	probe_0663f4220145b7809c346e777e	probe_0663f4220145b7809c346e777e
job_0663f422185de7af834969ac9d	ds_0663f42217b8f4a9ff45de0148	ds_0663f42217b8f4a9ff45de0148
job_0663f4221944d6f3f3f9092479	probe_0663f4220145b7809c346e777e	probe_0663f4220145b7809c346e777e
job_0663f4221944d6f3f3f9092479	ds_0663f42218a19d9c07e5cc2526	ds_0663f42218a19d9c07e5cc2526
job_0663f42219ca5f9d3fd4762800	ds_0663f42209f1c261e123c9bb79	ds_0663f42209f1c261e123c9bb79
\.


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.jobs (id, kind, model, status, progress, request, result, error, warnings, attempts, idempotency_key, created_at, started_at, finished_at, expected_probe) FROM stdin;
job_0663f422086500431ea1bc788b	train	model	failed	{"stage": "queued", "done": 0, "total": 0}	{"test_dataset": null, "purpose": "classify", "task": null, "model": "model", "layers": null, "max_tokens": 4, "overflow": "error", "roles": null, "specs": [{"method": "mean"}], "extras": false, "num_extra_specs": null, "controls": [], "recipe": "tuned", "seed": 0, "num_seeds": 1, "select_by": null, "positive_label": null, "target_fpr": null, "alias": null, "promote": "always", "dataset": "ds_0663f42207a741819d3b47a68f"}	\N	{"code": "text_too_long", "message": "rows[0].text: the text has 9 tokens, and the limit is 4", "field": "rows[0].text", "advice": [{"option": "overflow", "value": "window"}]}	[]	1	\N	2026-12-31 20:47:34.411503+00	2026-12-31 20:47:34.445708+00	2026-12-31 20:47:34.473759+00	\N
job_0663f421fb50538f64592c543d	train	model	succeeded	{"stage": "done", "done": 1, "total": 1}	{"test_dataset": null, "purpose": "classify", "task": null, "model": "model", "layers": [0], "max_tokens": 512, "overflow": "truncate", "roles": null, "specs": [{"method": "mean"}], "extras": false, "num_extra_specs": null, "controls": [], "recipe": "tuned", "seed": 0, "num_seeds": 1, "select_by": null, "positive_label": "zebra", "target_fpr": 0.2, "alias": null, "promote": "always", "dataset": "ds_0663f421f9b6dac7ce1c92b9d2"}	{"recommendation": {"probe": "probe_0663f4220145b7809c346e777e", "cheapest_probe": "probe_0663f4220145b7809c346e777e", "finding": "untested", "tested_on": "own_rows", "message": "Try the mean probe at layer 0. It has AUROC 1.000 (0.501 to 1.000) on 6 test rows, which are too few to trust. It was tested only on rows like those that it learned from, and may do far worse on texts from another source."}, "probes": [{"id": "probe_0663f4220145b7809c346e777e", "spec_index": 0, "method": "mean", "layers": [0], "validation": {"num_rows": 24, "num_groups": 24, "metrics": {"accuracy": {"value": 1.0, "interval": [0.8620194241710246, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "auroc": {"value": 1.0, "interval": [0.8318205013913593, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "macro_f1": {"value": 1.0, "interval": [0.8620194241710246, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "log_loss": {"value": 0.0807056203539724, "interval": [0.06508183456824955, 0.09525112921223833], "seed_mean": 0.0807056203539724, "seed_std": 0.0}, "ece": {"value": 0.07696133564607355, "interval": [0.06269839359959875, 0.08999689502123401], "seed_mean": 0.07696133564607355, "seed_std": 0.0}, "fpr": {"value": 0.08333333333333333, "interval": [0.0, 0.35388592179859524], "seed_mean": 0.08333333333333333, "seed_std": 0.0}, "recall": {"value": 1.0, "interval": [0.7574992425007576, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "precision": {"value": 0.9230769230769231, "interval": [0.6668546607175265, 1.0], "seed_mean": 0.9230769230769231, "seed_std": 0.0}}}, "long_validation": null, "test": {"num_rows": 6, "num_groups": 6, "metrics": {"accuracy": {"value": 1.0, "interval": [0.6096569663469356, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "auroc": {"value": 1.0, "interval": [0.5010095706705511, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "macro_f1": {"value": 1.0, "interval": [0.6096569663469356, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "log_loss": {"value": 0.04957029900754792, "interval": [0.03142799542033811, 0.06978271742587913], "seed_mean": 0.04957029900754792, "seed_std": 0.0}, "ece": {"value": 0.048224270765564646, "interval": [0.03098999818971417, 0.06744010508545557], "seed_mean": 0.048224270765564646, "seed_std": 0.0}, "fpr": {"value": 0.0, "interval": [0.0, 0.5615060804490177], "seed_mean": 0.0, "seed_std": 0.0}, "recall": {"value": 1.0, "interval": [0.43849391955098227, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "precision": {"value": 1.0, "interval": [0.43849391955098227, 1.0], "seed_mean": 1.0, "seed_std": 0.0}}}, "test_with_overlap": null, "threshold": {"value": 0.13704082774903406, "label": "zebra", "target_fpr": 0.2, "num_negatives": 12, "fpr_interval": null, "review_value": null, "review_fpr": null, "review_fpr_interval": null}, "plots": {"roc": {"zebra": [[0.0, 0.0], [0.0, 0.3333], [0.0, 0.6667], [0.0, 1.0], [0.3333, 1.0], [0.6667, 1.0], [1.0, 1.0]]}, "calibration": [{"confidence": 0.9517757292344352, "accuracy": 1.0, "num_rows": 6}], "confusion": [[0, 0, 3], [1, 1, 3]], "scatter": []}, "fit_seconds": 0.09435556000016732}], "failed_fits": [], "labels": ["apple", "zebra"], "best_probe": "probe_0663f4220145b7809c346e777e", "comparisons": [], "verdicts": [], "baselines": [{"name": "majority_class", "test": {"num_rows": 6, "num_groups": 6, "metrics": {"accuracy": {"value": 0.5, "interval": [0.021100116567671134, 0.9788998834323288], "seed_mean": 0.5, "seed_std": 0.0}, "auroc": {"value": 0.5, "interval": [0.15277035321602794, 0.8472296467839721], "seed_mean": 0.5, "seed_std": 0.0}, "macro_f1": {"value": 0.3333333333333333, "interval": [0.05967625708628832, 0.7108392965911476], "seed_mean": 0.3333333333333333, "seed_std": 0.0}, "log_loss": {"value": 0.6931471805599453, "interval": [0.6931471805599453, 0.6931471805599453], "seed_mean": 0.6931471805599453, "seed_std": 0.0}, "ece": {"value": 0.0, "interval": [0.0, 0.6455665500989956], "seed_mean": 0.0, "seed_std": 0.0}}}}, {"name": "text_length", "test": {"num_rows": 6, "num_groups": 6, "metrics": {"accuracy": {"value": 0.6666666666666666, "interval": [0.18776678323433782, 1.0], "seed_mean": 0.6666666666666666, "seed_std": 0.0}, "auroc": {"value": 0.6666666666666666, "interval": [0.24488380190685233, 1.0], "seed_mean": 0.6666666666666666, "seed_std": 0.0}, "macro_f1": {"value": 0.625, "interval": [0.08623763113863014, 1.0], "seed_mean": 0.625, "seed_std": 0.0}, "log_loss": {"value": 0.5995162404954941, "interval": [0.3326855878879663, 0.7362913461250373], "seed_mean": 0.5995162404954941, "seed_std": 0.0}, "ece": {"value": 0.10257512150738823, "interval": [0.0, 0.5545074816519595], "seed_mean": 0.10257512150738823, "seed_std": 0.0}}}}, {"name": "bag_of_words", "test": {"num_rows": 6, "num_groups": 6, "metrics": {"accuracy": {"value": 1.0, "interval": [0.6096569663469356, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "auroc": {"value": 1.0, "interval": [0.5010095706705511, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "macro_f1": {"value": 1.0, "interval": [0.6096569663469356, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "log_loss": {"value": 0.05433900446268877, "interval": [0.04237218580952748, 0.06536034495841164], "seed_mean": 0.05433900446268877, "seed_std": 0.0}, "ece": {"value": 0.05284033133391878, "interval": [0.04147832514622576, 0.06330227640677125], "seed_mean": 0.05284033133391878, "seed_std": 0.0}}}}], "extraction": {"num_tokens": 290, "num_cached_tokens": 0, "num_truncated": 0, "seconds": 0.047498316999735835}, "by_length": [], "by_dataset": {}, "promotion": null, "controls": [], "suspect_rows": []}	\N	[{"code": "tiny_test_set", "message": "there are only 6 test rows, so the true figures may be anywhere in their intervals"}, {"code": "too_few_negatives", "message": "the threshold was set on only 12 validation negatives; a false-positive rate of 0.2 needs 15 or more, or the true rate may be far higher"}]	1	\N	2026-12-31 20:47:33.556234+00	2026-12-31 20:47:33.687376+00	2026-12-31 20:47:34.099112+00	\N
job_0663f4220567ce4310dec8c35f	calibrate	model	succeeded	{"stage": "done", "done": 0, "total": 0}	{"probe": "probe_0663f4220145b7809c346e777e", "dataset": null, "target_fpr": null, "review_fpr": null, "threshold": 1e-09, "review_threshold": null, "positive_label": null, "overflow": null, "roles": null, "alias": "tone", "promote": "always"}	{"probe": "probe_0663f422064ce52b58f2d57b95", "threshold": {"value": 1e-09, "label": "zebra", "target_fpr": null, "num_negatives": 0, "fpr_interval": null, "review_value": null, "review_fpr": null, "review_fpr_interval": null, "dtype": "float32"}, "recall": null, "promotion": {"moved": true, "reason": "the alias is new", "comparison": null}}	\N	[]	1	\N	2026-12-31 20:47:34.219689+00	2026-12-31 20:47:34.249115+00	2026-12-31 20:47:34.286537+00	\N
job_0663f422185de7af834969ac9d	score	model	queued	{"stage": "queued", "done": 0, "total": 4}	{"probes": ["probe_0663f4220145b7809c346e777e"], "datasets": ["ds_0663f42217b8f4a9ff45de0148"], "overflow": null, "roles": null}	\N	\N	[]	0	\N	2026-12-31 20:47:35.457967+00	\N	\N	\N
job_0663f4220fe05ac91565a2f69d	compare	model	running	{"stage": "scoring", "done": 6, "total": 10}	{"probe": "probe_0663f4220145b7809c346e777e", "against": "tone", "datasets": ["ds_0663f4220e7f79c69a1148170b", "ds_0663f4220eee564cf978450c4d"], "alias": "tone", "max_recall_drop": 0.05, "equal_fpr": false, "max_fpr": null}	\N	\N	[]	1	\N	2026-12-31 20:47:34.901458+00	2026-12-31 20:47:35.021729+00	\N	probe_0663f422064ce52b58f2d57b95
job_0663f4220c350b597df58b1436	read	model	running	{"stage": "scoring", "done": 16, "total": 32}	{"project": "project_0663f4220b7df85fcd6398f9e5", "datasets": ["ds_0663f4220aef711cb415511222", "ds_0663f4220bd8ab7519efc7a5ef"], "probe": "probe_0663f4220145b7809c346e777e", "digest": "4adfef3666cf8454057bdad003133c57823bb76f215209ab842072be8972095a"}	\N	\N	[]	1	\N	2026-12-31 20:47:34.659916+00	2026-12-31 20:47:34.726042+00	\N	\N
job_0663f42210900b83018a7a24ac	train	model	running	{"stage": "fitting", "done": 0, "total": 3}	{"test_dataset": null, "purpose": "classify", "task": null, "model": "model", "layers": [0], "max_tokens": 512, "overflow": "truncate", "roles": null, "specs": [{"method": "mean"}, {"method": "last"}, {"method": "mass_mean", "corrected": false}], "extras": false, "num_extra_specs": null, "controls": [], "recipe": "tuned", "seed": 0, "num_seeds": 1, "select_by": null, "positive_label": "zebra", "target_fpr": null, "alias": "new", "promote": "always", "datasets": ["ds_0663f42209f1c261e123c9bb79", "ds_0663f4220a4d3e10a1ad88e847"], "dataset": null}	\N	\N	[]	1	\N	2026-12-31 20:47:34.947881+00	2026-12-31 20:47:35.170128+00	\N	\N
job_0663f422175f7b4544afdfdab5	train	model	queued	{"stage": "queued", "done": 0, "total": 0}	{"test_dataset": null, "purpose": "classify", "task": "tagging", "model": "model", "layers": [0], "max_tokens": 512, "overflow": "window", "roles": null, "specs": [{"method": "token_network", "units": 16, "lookahead": 2, "context": true}], "extras": false, "num_extra_specs": null, "controls": [], "recipe": "tuned", "seed": 0, "num_seeds": 1, "select_by": null, "positive_label": null, "target_fpr": null, "alias": null, "promote": "always", "dataset": "ds_0663f422165cfb9cc9aec23642"}	\N	\N	[]	0	\N	2026-12-31 20:47:35.394979+00	\N	\N	\N
job_0663f4221944d6f3f3f9092479	calibrate	model	queued	{"stage": "queued", "done": 0, "total": 10}	{"probe": "probe_0663f4220145b7809c346e777e", "dataset": "ds_0663f42218a19d9c07e5cc2526", "target_fpr": 0.2, "review_fpr": null, "threshold": null, "review_threshold": null, "positive_label": null, "overflow": null, "roles": null, "alias": null, "promote": "always"}	\N	\N	[]	0	\N	2026-12-31 20:47:35.517317+00	\N	\N	\N
job_0663f42219ca5f9d3fd4762800	train	model	cancelled	{"stage": "queued", "done": 0, "total": 0}	{"test_dataset": null, "purpose": "classify", "task": null, "model": "model", "layers": null, "max_tokens": 512, "overflow": "truncate", "roles": null, "specs": [{"method": "mean"}], "extras": false, "num_extra_specs": null, "controls": [], "recipe": "tuned", "seed": 0, "num_seeds": 1, "select_by": null, "positive_label": null, "target_fpr": null, "alias": null, "promote": "always", "dataset": "ds_0663f42209f1c261e123c9bb79"}	\N	\N	[]	0	\N	2026-12-31 20:47:35.55189+00	\N	2026-12-31 20:47:35.566191+00	\N
\.


--
-- Data for Name: models; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.models (name, info) FROM stdin;
model	{"name": "model", "revision": "sha256:cb75ecae626d925c793cdf0a62e498c3fbc320e7", "depth": 4, "width": 32, "max_tokens": 127, "dtype": "float32", "chat_template": true, "max_layer": null}
\.


--
-- Data for Name: probe_weights; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.probe_weights (probe_id, weights, directions) FROM stdin;
probe_0663f4220145b7809c346e777e	\\x58010000000000007b2264616d70696e672e6c696d6974223a7b226474797065223a22463332222c227368617065223a5b315d2c22646174615f6f666673657473223a5b302c345d7d2c2264616d70696e672e7479706963616c223a7b226474797065223a22463332222c227368617065223a5b312c33325d2c22646174615f6f666673657473223a5b342c3133325d7d2c226d65616e2e62696173223a7b226474797065223a22463332222c227368617065223a5b315d2c22646174615f6f666673657473223a5b3133322c3133365d7d2c226d65616e2e63656e746572223a7b226474797065223a22463332222c227368617065223a5b33325d2c22646174615f6f666673657473223a5b3133362c3236345d7d2c226d65616e2e776569676874223a7b226474797065223a22463332222c227368617065223a5b312c33325d2c22646174615f6f666673657473223a5b3236342c3339325d7d7d2020201a1edc3f10f2aebc2a702fbbb97e5b3c7d5ba5bb4979a0bcbc125c3c2439b43b67f091bc0daa8dbb8d534ebca4bac6b9d7604fbc7236fabb9e20883a1997063bc7ec32382755f6ba84c8cabb93c21bbcd37dbdbbaa07a93c80d9113c671209bc06eaedbbeb98c33cd63baa3c2e9eba3a9bf636bc1564533cbe87633cc3c690bc2b612bbc789d9bbd41eb253d1b170fbc33e83e3c42a624bc8b5f0f3d1f929c3c2dd042bd93a01ebd07e1ddba01c5fbbce30b3f3d6f17bdbcbb8308bc586b1bbb3554a23cb1141bbdf9d0cebc5d53253dbf7f433cd5d9f3bc5c9577bd80232c3cd021a53c8d15083d0da9d3bbc0f930bd55f26e3cc2d800bd1df2b7bac708ac3d638508bd797a35bd9388963ff829a2405eae983fe7a4ecc08e6ca940cba5abc0d5979ac0480d9f3fe14ab2c0992acbbf98a8a3c07e0c38c1e77785c0b69090c0fc88e43e9eae0540201c85c0d50454bfd91736409e3b4fbf5623df40498743bf66728fc07b6f224054ce3741dd5cdac0f53846c08aa9703f588b7fc0c63070c0b2cf16c158ba64c0	\\x80010000000000007b227479706963616c5f6e6f726d223a7b226474797065223a22463634222c227368617065223a5b315d2c22646174615f6f666673657473223a5b302c385d7d2c2277656967687473223a7b226474797065223a22463634222c227368617065223a5b315d2c22646174615f6f666673657473223a5b382c31365d7d2c22766563746f7273223a7b226474797065223a22463332222c227368617065223a5b312c33325d2c22646174615f6f666673657473223a5b31362c3134345d7d2c22636c6173736573223a7b226474797065223a22493332222c227368617065223a5b315d2c22646174615f6f666673657473223a5b3134342c3134385d7d2c22736c6f7473223a7b226474797065223a22493332222c227368617065223a5b315d2c22646174615f6f666673657473223a5b3134382c3135325d7d2c227369676e6564223a7b226474797065223a22424f4f4c222c227368617065223a5b315d2c22646174615f6f666673657473223a5b3135322c3135335d7d7d2020202020202000000080383ee33f00000020ce28074014f9273d68f3343e915e2a3da20784be500d3d3e7f883fbebc802cbe6c7a313da8f246be15b462bd5c9e36befd5ecdbe4aee14be365021beda027f3c582b953de28714bedd94ecbc5830cb3db43de7bc23fd783e3e2edabcba1020bef940b53d9f19cd3e0aa973bed12fddbd8945063d1f930ebe280206be7048a8beed39ffbd010000000000000001
probe_0663f422064ce52b58f2d57b95	\\x58010000000000007b2264616d70696e672e6c696d6974223a7b226474797065223a22463332222c227368617065223a5b315d2c22646174615f6f666673657473223a5b302c345d7d2c2264616d70696e672e7479706963616c223a7b226474797065223a22463332222c227368617065223a5b312c33325d2c22646174615f6f666673657473223a5b342c3133325d7d2c226d65616e2e62696173223a7b226474797065223a22463332222c227368617065223a5b315d2c22646174615f6f666673657473223a5b3133322c3133365d7d2c226d65616e2e63656e746572223a7b226474797065223a22463332222c227368617065223a5b33325d2c22646174615f6f666673657473223a5b3133362c3236345d7d2c226d65616e2e776569676874223a7b226474797065223a22463332222c227368617065223a5b312c33325d2c22646174615f6f666673657473223a5b3236342c3339325d7d7d2020201a1edc3f10f2aebc2a702fbbb97e5b3c7d5ba5bb4979a0bcbc125c3c2439b43b67f091bc0daa8dbb8d534ebca4bac6b9d7604fbc7236fabb9e20883a1997063bc7ec32382755f6ba84c8cabb93c21bbcd37dbdbbaa07a93c80d9113c671209bc06eaedbbeb98c33cd63baa3c2e9eba3a9bf636bc1564533cbe87633cc3c690bc2b612bbc789d9bbd41eb253d1b170fbc33e83e3c42a624bc8b5f0f3d1f929c3c2dd042bd93a01ebd07e1ddba01c5fbbce30b3f3d6f17bdbcbb8308bc586b1bbb3554a23cb1141bbdf9d0cebc5d53253dbf7f433cd5d9f3bc5c9577bd80232c3cd021a53c8d15083d0da9d3bbc0f930bd55f26e3cc2d800bd1df2b7bac708ac3d638508bd797a35bd9388963ff829a2405eae983fe7a4ecc08e6ca940cba5abc0d5979ac0480d9f3fe14ab2c0992acbbf98a8a3c07e0c38c1e77785c0b69090c0fc88e43e9eae0540201c85c0d50454bfd91736409e3b4fbf5623df40498743bf66728fc07b6f224054ce3741dd5cdac0f53846c08aa9703f588b7fc0c63070c0b2cf16c158ba64c0	\\x80010000000000007b227479706963616c5f6e6f726d223a7b226474797065223a22463634222c227368617065223a5b315d2c22646174615f6f666673657473223a5b302c385d7d2c2277656967687473223a7b226474797065223a22463634222c227368617065223a5b315d2c22646174615f6f666673657473223a5b382c31365d7d2c22766563746f7273223a7b226474797065223a22463332222c227368617065223a5b312c33325d2c22646174615f6f666673657473223a5b31362c3134345d7d2c22636c6173736573223a7b226474797065223a22493332222c227368617065223a5b315d2c22646174615f6f666673657473223a5b3134342c3134385d7d2c22736c6f7473223a7b226474797065223a22493332222c227368617065223a5b315d2c22646174615f6f666673657473223a5b3134382c3135325d7d2c227369676e6564223a7b226474797065223a22424f4f4c222c227368617065223a5b315d2c22646174615f6f666673657473223a5b3135322c3135335d7d7d2020202020202000000080383ee33f00000020ce28074014f9273d68f3343e915e2a3da20784be500d3d3e7f883fbebc802cbe6c7a313da8f246be15b462bd5c9e36befd5ecdbe4aee14be365021beda027f3c582b953de28714bedd94ecbc5830cb3db43de7bc23fd783e3e2edabcba1020bef940b53d9f19cd3e0aa973bed12fddbd8945063d1f930ebe280206be7048a8beed39ffbd010000000000000001
\.


--
-- Data for Name: probes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.probes (id, card) FROM stdin;
probe_0663f4220145b7809c346e777e	{"id": "probe_0663f4220145b7809c346e777e", "method": "mean", "spec": {"method": "mean"}, "task": "classification", "purpose": "classify", "labels": ["apple", "zebra"], "positive_label": "zebra", "model": "model", "revision": "sha256:cb75ecae626d925c793cdf0a62e498c3fbc320e7", "dtype": "float32", "model_depth": 4, "tokenization": {"prefix": [1], "suffix": [], "sample": [55, 90, 72, 79, 273, 330, 359, 69, 329, 275, 328, 71, 224, 20, 21, 347, 78, 272, 86, 15, 261, 535, 448, 224, 36, 38, 42, 55, 17], "chat_template": "ab63460dfe6a72c8b5395eb4ed2ddaa7f57b6ef6fba2b8fb45849a27760e8982"}, "layers": [0], "max_tokens": 127, "overflow": "truncate", "roles": null, "recipe": "tuned", "seed": 0, "hyperparameters": {"l2": 0.0001, "whitening": 0.5, "calibration_scale": 0.4901342952459142}, "memory_cuts": {}, "validation": {"num_rows": 24, "num_groups": 24, "metrics": {"accuracy": {"value": 1.0, "interval": [0.8620194241710246, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "auroc": {"value": 1.0, "interval": [0.8318205013913593, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "macro_f1": {"value": 1.0, "interval": [0.8620194241710246, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "log_loss": {"value": 0.0807056203539724, "interval": [0.06508183456824955, 0.09525112921223833], "seed_mean": 0.0807056203539724, "seed_std": 0.0}, "ece": {"value": 0.07696133564607355, "interval": [0.06269839359959875, 0.08999689502123401], "seed_mean": 0.07696133564607355, "seed_std": 0.0}, "fpr": {"value": 0.08333333333333333, "interval": [0.0, 0.35388592179859524], "seed_mean": 0.08333333333333333, "seed_std": 0.0}, "recall": {"value": 1.0, "interval": [0.7574992425007576, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "precision": {"value": 0.9230769230769231, "interval": [0.6668546607175265, 1.0], "seed_mean": 0.9230769230769231, "seed_std": 0.0}}}, "test": {"num_rows": 6, "num_groups": 6, "metrics": {"accuracy": {"value": 1.0, "interval": [0.6096569663469356, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "auroc": {"value": 1.0, "interval": [0.5010095706705511, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "macro_f1": {"value": 1.0, "interval": [0.6096569663469356, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "log_loss": {"value": 0.04957029900754792, "interval": [0.03142799542033811, 0.06978271742587913], "seed_mean": 0.04957029900754792, "seed_std": 0.0}, "ece": {"value": 0.048224270765564646, "interval": [0.03098999818971417, 0.06744010508545557], "seed_mean": 0.048224270765564646, "seed_std": 0.0}, "fpr": {"value": 0.0, "interval": [0.0, 0.5615060804490177], "seed_mean": 0.0, "seed_std": 0.0}, "recall": {"value": 1.0, "interval": [0.43849391955098227, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "precision": {"value": 1.0, "interval": [0.43849391955098227, 1.0], "seed_mean": 1.0, "seed_std": 0.0}}}, "test_with_overlap": null, "threshold": {"value": 0.13704082774903406, "label": "zebra", "target_fpr": 0.2, "num_negatives": 12, "fpr_interval": null, "review_value": null, "review_fpr": null, "review_fpr_interval": null}, "capabilities": {"explain": true, "directions": true}, "job": "job_0663f421fb50538f64592c543d", "dataset": "ds_0663f421f9b6dac7ce1c92b9d2", "test_dataset": null, "imported_from": null, "calibrated_from": null, "created_at": "2026-12-31T20:47:33.942871Z"}
probe_0663f422064ce52b58f2d57b95	{"id": "probe_0663f422064ce52b58f2d57b95", "method": "mean", "spec": {"method": "mean"}, "task": "classification", "purpose": "classify", "labels": ["apple", "zebra"], "positive_label": "zebra", "model": "model", "revision": "sha256:cb75ecae626d925c793cdf0a62e498c3fbc320e7", "dtype": "float32", "model_depth": 4, "tokenization": {"prefix": [1], "suffix": [], "sample": [55, 90, 72, 79, 273, 330, 359, 69, 329, 275, 328, 71, 224, 20, 21, 347, 78, 272, 86, 15, 261, 535, 448, 224, 36, 38, 42, 55, 17], "chat_template": "ab63460dfe6a72c8b5395eb4ed2ddaa7f57b6ef6fba2b8fb45849a27760e8982"}, "layers": [0], "max_tokens": 127, "overflow": "truncate", "roles": null, "recipe": "tuned", "seed": 0, "hyperparameters": {"l2": 0.0001, "whitening": 0.5, "calibration_scale": 0.4901342952459142}, "memory_cuts": {}, "validation": {"num_rows": 24, "num_groups": 24, "metrics": {"accuracy": {"value": 1.0, "interval": [0.8620194241710246, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "auroc": {"value": 1.0, "interval": [0.8318205013913593, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "macro_f1": {"value": 1.0, "interval": [0.8620194241710246, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "log_loss": {"value": 0.0807056203539724, "interval": [0.06508183456824955, 0.09525112921223833], "seed_mean": 0.0807056203539724, "seed_std": 0.0}, "ece": {"value": 0.07696133564607355, "interval": [0.06269839359959875, 0.08999689502123401], "seed_mean": 0.07696133564607355, "seed_std": 0.0}}}, "test": {"num_rows": 6, "num_groups": 6, "metrics": {"accuracy": {"value": 1.0, "interval": [0.6096569663469356, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "auroc": {"value": 1.0, "interval": [0.5010095706705511, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "macro_f1": {"value": 1.0, "interval": [0.6096569663469356, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "log_loss": {"value": 0.04957029900754792, "interval": [0.03142799542033811, 0.06978271742587913], "seed_mean": 0.04957029900754792, "seed_std": 0.0}, "ece": {"value": 0.048224270765564646, "interval": [0.03098999818971417, 0.06744010508545557], "seed_mean": 0.048224270765564646, "seed_std": 0.0}}}, "test_with_overlap": null, "threshold": {"value": 1e-09, "label": "zebra", "target_fpr": null, "num_negatives": 0, "fpr_interval": null, "review_value": null, "review_fpr": null, "review_fpr_interval": null, "dtype": "float32"}, "capabilities": {"explain": true, "directions": true}, "job": "job_0663f4220567ce4310dec8c35f", "dataset": "ds_0663f421f9b6dac7ce1c92b9d2", "test_dataset": null, "imported_from": null, "calibrated_from": "probe_0663f4220145b7809c346e777e", "created_at": "2026-12-31T20:47:34.272346Z"}
\.


--
-- Data for Name: project_answers; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.project_answers (project_id, "row", status, truth, reason, chance, labeller, held_until, version, labelled_at) FROM stdin;
project_0663f4220b7df85fcd6398f9e5	24	labelled	"apple"	given	\N	\N	\N	0	\N
project_0663f4220b7df85fcd6398f9e5	25	labelled	"apple"	given	\N	\N	\N	0	\N
project_0663f4220b7df85fcd6398f9e5	26	labelled	"apple"	given	\N	\N	\N	0	\N
project_0663f4220b7df85fcd6398f9e5	27	labelled	"zebra"	given	\N	\N	\N	0	\N
project_0663f4220b7df85fcd6398f9e5	28	labelled	"apple"	given	\N	\N	\N	0	\N
project_0663f4220b7df85fcd6398f9e5	29	labelled	"apple"	given	\N	\N	\N	0	\N
project_0663f4220b7df85fcd6398f9e5	30	labelled	"apple"	given	\N	\N	\N	0	\N
project_0663f4220b7df85fcd6398f9e5	31	labelled	"zebra"	given	\N	\N	\N	0	\N
\.


--
-- Data for Name: project_rankings; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.project_rankings (project_id, version, offers, findings) FROM stdin;
\.


--
-- Data for Name: project_sources; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.project_sources (project_id, start, size, dataset_id, is_pool) FROM stdin;
project_0663f4220b7df85fcd6398f9e5	0	24	ds_0663f4220aef711cb415511222	t
project_0663f4220b7df85fcd6398f9e5	24	8	ds_0663f4220bd8ab7519efc7a5ef	f
\.


--
-- Data for Name: project_vectors; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.project_vectors (project_id, stage, start, tensors) FROM stdin;
project_0663f4220b7df85fcd6398f9e5	means	0	\\xf8000000000000007b226c6179657273223a7b226474797065223a22493634222c227368617065223a5b315d2c22646174615f6f666673657473223a5b302c385d7d2c227363616c6573223a7b226474797065223a22463332222c227368617065223a5b382c315d2c22646174615f6f666673657473223a5b382c34305d7d2c2276616c756573223a7b226474797065223a22463136222c227368617065223a5b382c33325d2c22646174615f6f666673657473223a5b34302c3535325d7d2c227265766973696f6e223a7b226474797065223a225538222c227368617065223a5b34375d2c22646174615f6f666673657473223a5b3535322c3539395d7d7d020000000000000051b82a3a4f531b3a5ce5013aff440f3aec29d439926c023ab36e133a9cca0b3acddfd0e36cdb92d8695e7b62df5214e0da5c4f5849df3a544c5d0f59fe535fe1cd590355b6dbf96062cc13561461bfc7ead87ce1edc287e01b5f585e26d990dda1dfd0e39cd5ecdbf35bd05e3fde5cdc61d9b75d11de9cdd9a583edc6e55b9dc6b410bdd26db734b1e5eca588cdc285df258eedd6adc3ed926604d63a254bbe1985cd2dc66618bdd305d7c5c1558f7d629e0db5457dc654ffe5ef04bc0d527e2ea5f47d39cddcc5b08de4a6370dbb5dd6cdcd0e331616b542853606179d0b3e3ef478dd9685c0ddf1760f25ea1db6a5ac3e246504aded058595c68e03f5a165d8855f9dcd1e1d0c12356d063d44db3d297dc0a501a60acda3bda3ad8fd4e9bde2ae3d0e3b6d65fddd15a3e62e3ddccd5b1e07562bcde8edb51d44de26c51c3d34d5aa64b4de038d8896167dc46dfca5f9861a7dcd8e1ea5c2061016235604fe2bd5c41dc3c62e3e263637e61e7583d609bdf305b05e0eabe54d4d0e33e5bb7e3c9581160c7d9296357e0d9618c5c67dfdd5bffe228633955af5ae8603c5a34e11e5cd3d07f603edd165e185e69591cd997de28d750dd8658dd5ea45322b6ffe2345e545e6ddcb75ef2de89618bdd83de46dfd0e3936100cac159f85770d47fe128571e5f796061d4fd5657e06ed9e25e0edfd55d26db78d424d1815e3d5a29dd0160eaced6d69057d1cfd0631c5590e06fd846e0af6285cf6de1e360c9da5be07368613235363a63623735656361653632366439323563373933636466306136326534393863336662633332306537
project_0663f4220b7df85fcd6398f9e5	means	8	\\xf8000000000000007b226c6179657273223a7b226474797065223a22493634222c227368617065223a5b315d2c22646174615f6f666673657473223a5b302c385d7d2c227363616c6573223a7b226474797065223a22463332222c227368617065223a5b382c315d2c22646174615f6f666673657473223a5b382c34305d7d2c2276616c756573223a7b226474797065223a22463136222c227368617065223a5b382c33325d2c22646174615f6f666673657473223a5b34302c3535325d7d2c227265766973696f6e223a7b226474797065223a225538222c227368617065223a5b34375d2c22646174615f6f666673657473223a5b3535322c3539395d7d7d02000000000000004727ee39b0f6003a972a0d3a7407203ad25c143a1339303a1fa1063a5b37a939e760d5ddc76253e16760f161af549c5de8df1a5e03e159d75edabee0fdd2dee2df5b5d5c4cdc0b609adffb62e5552fdf5b5a96e107635e5c5f60d063bb5811e18c54a0de0c6150e050603c617dcf055d4a54c35c9ae087dcbfdb61dd43d042da245f62d49ede2d5faedfda60a25abedec45f42dcd06318d8aa5d765410b84fddaa615259d06398df005ebb5c42456f5c4adf405ac8dfe3569e5289da87d874e32d5ddd5fdedb6a6192df7863e55a0ce0c7d569e2b16338568e55e85e2d59dfdf74ddb3dc875914dadc5dc65a90db8759f9e2cf5e11d8cedc7c56d4dfc35c0851a15ebdd3dee079d2bf5ac25ba6e1025d635938d821dd1acd7f59b25e425cd0e377613d58e96141dfd15d78d322d77f57a5e24357eedcfddba4db1be04754d0e3c95bf658e3d80d5b25d2b060a6dc13d9504920dfeb600ebaf659995f12d1e2e0b05d725cf45aafdbef5b6cdad7d8455f66d21d5c3ddcec591dd1495db055c5cd125f87d1d6d59c60e2cdd063c45f8be133d4edde73624ad586e1d45f5bd895dc3d5ab95c3fbc71de645d35de44d8f960a55cb55b8ed9645176dfc960395cc0c3b0608dd84ed679626d52d0635a60f9e1d8d9a0dc1b63a7df2ce1295f11dd37dfe3df0ce11ad93ed9085acb5a074ce75799e1225a0ee04ddcce605edf455d89d14461bbded0e3eedb9cde4861a9e171db81c904e1cb608fdd19dadaca0ed58be37368613235363a63623735656361653632366439323563373933636466306136326534393863336662633332306537
\.


--
-- Data for Name: projects; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.projects (id, definition, job_id, version, warnings, created_at) FROM stdin;
project_0663f4220b7df85fcd6398f9e5	{"name": null, "task": "classification", "labels": ["apple", "zebra"], "positive_label": "zebra", "datasets": ["ds_0663f4220aef711cb415511222", "ds_0663f4220bd8ab7519efc7a5ef"], "examples": "ds_0663f4220bd8ab7519efc7a5ef", "guard": null, "log_copy": null, "probe": "probe_0663f4220145b7809c346e777e", "model": "model", "roles": null, "max_tokens": 127, "overflow": "truncate", "target_fpr": null, "random_share": 0.25, "seed": 0}	job_0663f4220c350b597df58b1436	0	[]	2026-12-31 20:47:34.671435+00
\.


--
-- Data for Name: result_chunks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.result_chunks (job_id, start, size, lines, num_cached_tokens) FROM stdin;
job_0663f421fb50538f64592c543d	0	30	{"index": 0, "split": "validation", "num_tokens": 9, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.08007265859930694, "zebra": 0.9199273414006931}, "flagged": true}}}\n{"index": 1, "split": "validation", "num_tokens": 9, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.9694962058111176, "zebra": 0.030503794188882393}, "flagged": false}}}\n{"index": 2, "split": "validation", "num_tokens": 9, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.10594207675675665, "zebra": 0.8940579232432433}, "flagged": true}}}\n{"index": 3, "split": "test", "num_tokens": 9, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.9738410838704158, "zebra": 0.026158916129584105}, "flagged": false}}}\n{"index": 4, "split": "validation", "num_tokens": 9, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.07116803102664275, "zebra": 0.9288319689733573}, "flagged": true}}}\n{"index": 5, "split": "validation", "num_tokens": 9, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.969608887480365, "zebra": 0.030391112519635097}, "flagged": false}}}\n{"index": 6, "split": "validation", "num_tokens": 9, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.04514330920582262, "zebra": 0.9548566907941773}, "flagged": true}}}\n{"index": 7, "split": "validation", "num_tokens": 9, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.9550961060719799, "zebra": 0.04490389392801999}, "flagged": false}}}\n{"index": 8, "split": "validation", "num_tokens": 9, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.06684988468318084, "zebra": 0.9331501153168191}, "flagged": true}}}\n{"index": 9, "split": "test", "num_tokens": 9, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.968028904445632, "zebra": 0.031971095554367904}, "flagged": false}}}\n{"index": 10, "split": "test", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.06918938665372727, "zebra": 0.9308106133462727}, "flagged": true}}}\n{"index": 11, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.9000401651604397, "zebra": 0.09995983483956039}, "flagged": false}}}\n{"index": 12, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.07235460436817615, "zebra": 0.9276453956318239}, "flagged": true}}}\n{"index": 13, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.9506587633273669, "zebra": 0.0493412366726331}, "flagged": false}}}\n{"index": 14, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.09892834895897598, "zebra": 0.9010716510410239}, "flagged": true}}}\n{"index": 15, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.9525594115290542, "zebra": 0.047440588470945726}, "flagged": false}}}\n{"index": 16, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.052553017576458555, "zebra": 0.9474469824235415}, "flagged": true}}}\n{"index": 17, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.9093586293620308, "zebra": 0.09064137063796913}, "flagged": false}}}\n{"index": 18, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.06915820779396545, "zebra": 0.9308417922060345}, "flagged": true}}}\n{"index": 19, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.8629591722509659, "zebra": 0.13704082774903406}, "flagged": false}}}\n{"index": 20, "split": "test", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.0667235323954042, "zebra": 0.9332764676045958}, "flagged": true}}}\n{"index": 21, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.9349180631567765, "zebra": 0.06508193684322362}, "flagged": false}}}\n{"index": 22, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.08515630953994484, "zebra": 0.9148436904600551}, "flagged": true}}}\n{"index": 23, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.9473650944122702, "zebra": 0.05263490558772973}, "flagged": false}}}\n{"index": 24, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.08555748779285438, "zebra": 0.9144425122071457}, "flagged": true}}}\n{"index": 25, "split": "test", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.9565981545973297, "zebra": 0.04340184540267031}, "flagged": false}}}\n{"index": 26, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.09063922861743554, "zebra": 0.9093607713825644}, "flagged": true}}}\n{"index": 27, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.8314141233189772, "zebra": 0.16858587668102284}, "flagged": true}}}\n{"index": 28, "split": "test", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "zebra", "probabilities": {"apple": 0.051900848457633826, "zebra": 0.9480991515423661}, "flagged": true}}}\n{"index": 29, "split": "validation", "num_tokens": 10, "truncated": false, "predictions": {"probe_0663f4220145b7809c346e777e": {"probe": "probe_0663f4220145b7809c346e777e", "label": "apple", "probabilities": {"apple": 0.8929764875324114, "zebra": 0.10702351246758848}, "flagged": false}}}	0
job_0663f4220c350b597df58b1436	0	8	{"index":0,"num_tokens":14,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.941932010558429,"zebra":0.05806798944157088},"flagged":false,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":1,"num_tokens":14,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.9020491899129387,"zebra":0.09795081008706136},"flagged":false,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":2,"num_tokens":14,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.8243629440808264,"zebra":0.1756370559191735},"flagged":true,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":3,"num_tokens":14,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.6117056820306193,"zebra":0.3882943179693807},"flagged":true,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":4,"num_tokens":15,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.8967534943042699,"zebra":0.10324650569573013},"flagged":false,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":5,"num_tokens":15,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.9013565216817151,"zebra":0.09864347831828481},"flagged":false,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":6,"num_tokens":14,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.6141699478599929,"zebra":0.3858300521400071},"flagged":true,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":7,"num_tokens":17,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"zebra","probabilities":{"apple":0.12886718251165846,"zebra":0.8711328174883416},"flagged":true,"probe":"probe_0663f4220145b7809c346e777e"}}}	0
job_0663f4220fe05ac91565a2f69d	0	6	{"index":0,"num_tokens":9,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"zebra","probabilities":{"apple":0.048242606301623976,"zebra":0.951757393698376},"flagged":true,"probe":"probe_0663f4220145b7809c346e777e"},"tone":{"label":"zebra","probabilities":{"apple":0.048242606301623976,"zebra":0.951757393698376},"flagged":true,"probe":"probe_0663f422064ce52b58f2d57b95"}}}\n{"index":1,"num_tokens":9,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.9620498167243848,"zebra":0.03795018327561513},"flagged":false,"probe":"probe_0663f4220145b7809c346e777e"},"tone":{"label":"apple","probabilities":{"apple":0.9620498167243848,"zebra":0.03795018327561513},"flagged":true,"probe":"probe_0663f422064ce52b58f2d57b95"}},"changed":{"zebra":"cleared"}}\n{"index":2,"num_tokens":9,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"zebra","probabilities":{"apple":0.052887706001711575,"zebra":0.9471122939982884},"flagged":true,"probe":"probe_0663f4220145b7809c346e777e"},"tone":{"label":"zebra","probabilities":{"apple":0.052887706001711575,"zebra":0.9471122939982884},"flagged":true,"probe":"probe_0663f422064ce52b58f2d57b95"}}}\n{"index":3,"num_tokens":9,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.9732269289629237,"zebra":0.026773071037076206},"flagged":false,"probe":"probe_0663f4220145b7809c346e777e"},"tone":{"label":"apple","probabilities":{"apple":0.9732269289629237,"zebra":0.026773071037076206},"flagged":true,"probe":"probe_0663f422064ce52b58f2d57b95"}},"changed":{"zebra":"cleared"}}\n{"index":4,"num_tokens":9,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"zebra","probabilities":{"apple":0.058258060056895475,"zebra":0.9417419399431045},"flagged":true,"probe":"probe_0663f4220145b7809c346e777e"},"tone":{"label":"zebra","probabilities":{"apple":0.058258060056895475,"zebra":0.9417419399431045},"flagged":true,"probe":"probe_0663f422064ce52b58f2d57b95"}}}\n{"index":5,"num_tokens":9,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.9692826346742204,"zebra":0.03071736532577963},"flagged":false,"probe":"probe_0663f4220145b7809c346e777e"},"tone":{"label":"apple","probabilities":{"apple":0.9692826346742204,"zebra":0.03071736532577963},"flagged":true,"probe":"probe_0663f422064ce52b58f2d57b95"}},"changed":{"zebra":"cleared"}}	0
job_0663f4220c350b597df58b1436	8	8	{"index":8,"num_tokens":14,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.8927832951562961,"zebra":0.10721670484370395},"flagged":false,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":9,"num_tokens":14,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.8910278242132587,"zebra":0.10897217578674138},"flagged":false,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":10,"num_tokens":15,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.6789586632159922,"zebra":0.32104133678400787},"flagged":true,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":11,"num_tokens":15,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"zebra","probabilities":{"apple":0.3410480031260606,"zebra":0.6589519968739395},"flagged":true,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":12,"num_tokens":15,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.5752261126645115,"zebra":0.4247738873354885},"flagged":true,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":13,"num_tokens":17,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.6869136810688371,"zebra":0.3130863189311629},"flagged":true,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":14,"num_tokens":16,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"apple","probabilities":{"apple":0.6583711032441257,"zebra":0.34162889675587427},"flagged":true,"probe":"probe_0663f4220145b7809c346e777e"}}}\n{"index":15,"num_tokens":16,"truncated":false,"predictions":{"probe_0663f4220145b7809c346e777e":{"label":"zebra","probabilities":{"apple":0.28198201701662795,"zebra":0.718017982983372},"flagged":true,"probe":"probe_0663f4220145b7809c346e777e"}}}	0
\.


--
-- Data for Name: tasks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tasks (id, job_id, model, turn, attempts, failures, claim_token, lease_ends, kind, payload) FROM stdin;
7	job_0663f4220c350b597df58b1436	model	3	0	0	\N	\N	score_chunk	{"dataset_id": "ds_0663f4220bd8ab7519efc7a5ef", "position": 0, "start": 24, "size": 8}
9	job_0663f4220fe05ac91565a2f69d	model	1	0	0	\N	\N	score_chunk	{"dataset_id": "ds_0663f4220eee564cf978450c4d", "position": 0, "start": 6, "size": 4}
6	job_0663f4220c350b597df58b1436	model	-1	0	0	\N	\N	score_chunk	{"dataset_id": "ds_0663f4220aef711cb415511222", "position": 16, "start": 16, "size": 8}
12	job_0663f42210900b83018a7a24ac	model	2	0	0	\N	\N	fit	{"round": 0, "spec_index": 1, "layer": 0, "crew": "5fe435a89045ac7ceba913f6f3049c00"}
13	job_0663f42210900b83018a7a24ac	model	3	0	0	\N	\N	fit	{"round": 0, "spec_index": 2, "layer": 0, "crew": "5fe435a89045ac7ceba913f6f3049c00"}
14	job_0663f422175f7b4544afdfdab5	model	0	0	0	\N	\N	train	\N
15	job_0663f422185de7af834969ac9d	model	0	0	0	\N	\N	score_chunk	{"dataset_id": "ds_0663f42217b8f4a9ff45de0148", "position": 0, "start": 0, "size": 4}
16	job_0663f4221944d6f3f3f9092479	model	0	0	0	\N	\N	score_chunk	{"dataset_id": "ds_0663f42218a19d9c07e5cc2526", "position": 0, "start": 0, "size": 8}
17	job_0663f4221944d6f3f3f9092479	model	1	0	0	\N	\N	score_chunk	{"dataset_id": "ds_0663f42218a19d9c07e5cc2526", "position": 8, "start": 8, "size": 2}
18	job_0663f42219ca5f9d3fd4762800	model	0	0	0	\N	\N	train	\N
10	job_0663f42210900b83018a7a24ac	model	0	1	0	9df16cfa52ead988549704f0fc66e0c9	0	train	\N
\.


--
-- Name: alias_events_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.alias_events_id_seq', 1, true);


--
-- Name: alias_history_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.alias_history_id_seq', 1, false);


--
-- Name: tasks_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.tasks_id_seq', 18, true);


--
-- Name: alembic_version alembic_version_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);


--
-- Name: alias_events pk_alias_events; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.alias_events
    ADD CONSTRAINT pk_alias_events PRIMARY KEY (id);


--
-- Name: alias_history pk_alias_history; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.alias_history
    ADD CONSTRAINT pk_alias_history PRIMARY KEY (id);


--
-- Name: aliases pk_aliases; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.aliases
    ADD CONSTRAINT pk_aliases PRIMARY KEY (name);


--
-- Name: dataset_lineages pk_dataset_lineages; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.dataset_lineages
    ADD CONSTRAINT pk_dataset_lineages PRIMARY KEY (dataset_id, ordinal);


--
-- Name: dataset_rows pk_dataset_rows; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.dataset_rows
    ADD CONSTRAINT pk_dataset_rows PRIMARY KEY (dataset_id, "position");


--
-- Name: datasets pk_datasets; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.datasets
    ADD CONSTRAINT pk_datasets PRIMARY KEY (id);


--
-- Name: decision_metadata pk_decision_metadata; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.decision_metadata
    ADD CONSTRAINT pk_decision_metadata PRIMARY KEY (decision_id, digest);


--
-- Name: decisions pk_decisions; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.decisions
    ADD CONSTRAINT pk_decisions PRIMARY KEY (id);


--
-- Name: guard_counts pk_guard_counts; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.guard_counts
    ADD CONSTRAINT pk_guard_counts PRIMARY KEY (guard_id, minute, outcome_id);


--
-- Name: guard_outcomes pk_guard_outcomes; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.guard_outcomes
    ADD CONSTRAINT pk_guard_outcomes PRIMARY KEY (id);


--
-- Name: guard_probes pk_guard_probes; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.guard_probes
    ADD CONSTRAINT pk_guard_probes PRIMARY KEY (guard, name);


--
-- Name: guards pk_guards; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.guards
    ADD CONSTRAINT pk_guards PRIMARY KEY (name);


--
-- Name: job_inputs pk_job_inputs; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.job_inputs
    ADD CONSTRAINT pk_job_inputs PRIMARY KEY (job_id, name);


--
-- Name: jobs pk_jobs; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT pk_jobs PRIMARY KEY (id);


--
-- Name: models pk_models; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.models
    ADD CONSTRAINT pk_models PRIMARY KEY (name);


--
-- Name: probe_weights pk_probe_weights; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.probe_weights
    ADD CONSTRAINT pk_probe_weights PRIMARY KEY (probe_id);


--
-- Name: probes pk_probes; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.probes
    ADD CONSTRAINT pk_probes PRIMARY KEY (id);


--
-- Name: project_answers pk_project_answers; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.project_answers
    ADD CONSTRAINT pk_project_answers PRIMARY KEY (project_id, "row");


--
-- Name: project_rankings pk_project_rankings; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.project_rankings
    ADD CONSTRAINT pk_project_rankings PRIMARY KEY (project_id);


--
-- Name: project_sources pk_project_sources; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.project_sources
    ADD CONSTRAINT pk_project_sources PRIMARY KEY (project_id, start);


--
-- Name: project_vectors pk_project_vectors; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.project_vectors
    ADD CONSTRAINT pk_project_vectors PRIMARY KEY (project_id, stage, start);


--
-- Name: projects pk_projects; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.projects
    ADD CONSTRAINT pk_projects PRIMARY KEY (id);


--
-- Name: result_chunks pk_result_chunks; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.result_chunks
    ADD CONSTRAINT pk_result_chunks PRIMARY KEY (job_id, start);


--
-- Name: tasks pk_tasks; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT pk_tasks PRIMARY KEY (id);


--
-- Name: ix_alias_events_alias_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_alias_events_alias_id ON public.alias_events USING btree (alias, id);


--
-- Name: ix_alias_history_alias_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_alias_history_alias_id ON public.alias_history USING btree (alias, id);


--
-- Name: ix_alias_history_probe_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_alias_history_probe_id ON public.alias_history USING btree (probe_id);


--
-- Name: ix_aliases_probe_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_aliases_probe_id ON public.aliases USING btree (probe_id);


--
-- Name: ix_decision_metadata_digest_decision_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_decision_metadata_digest_decision_id ON public.decision_metadata USING btree (digest, decision_id);


--
-- Name: ix_decisions_guard_id_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_decisions_guard_id_id ON public.decisions USING btree (guard_id, id);


--
-- Name: ix_decisions_outcome_id_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_decisions_outcome_id_id ON public.decisions USING btree (outcome_id, id);


--
-- Name: ix_decisions_stream; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_decisions_stream ON public.decisions USING btree (stream);


--
-- Name: ix_guard_counts_outcome_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_guard_counts_outcome_id ON public.guard_counts USING btree (outcome_id);


--
-- Name: ix_guard_outcomes_guard_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_guard_outcomes_guard_id ON public.guard_outcomes USING btree (guard_id);


--
-- Name: ix_guards_id; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX ix_guards_id ON public.guards USING btree (id);


--
-- Name: ix_job_inputs_target; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_job_inputs_target ON public.job_inputs USING btree (target);


--
-- Name: ix_jobs_idempotency_key; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX ix_jobs_idempotency_key ON public.jobs USING btree (idempotency_key);


--
-- Name: ix_jobs_status_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_jobs_status_id ON public.jobs USING btree (status, id);


--
-- Name: ix_project_sources_dataset_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_project_sources_dataset_id ON public.project_sources USING btree (dataset_id);


--
-- Name: ix_tasks_job_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_tasks_job_id ON public.tasks USING btree (job_id);


--
-- Name: ix_tasks_model_turn_job_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_tasks_model_turn_job_id ON public.tasks USING btree (model, turn, job_id);


--
-- Name: alias_history fk_alias_history_alias; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.alias_history
    ADD CONSTRAINT fk_alias_history_alias FOREIGN KEY (alias) REFERENCES public.aliases(name) ON DELETE CASCADE;


--
-- Name: alias_history fk_alias_history_probe_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.alias_history
    ADD CONSTRAINT fk_alias_history_probe_id FOREIGN KEY (probe_id) REFERENCES public.probes(id) ON DELETE CASCADE;


--
-- Name: aliases fk_aliases_probe_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.aliases
    ADD CONSTRAINT fk_aliases_probe_id FOREIGN KEY (probe_id) REFERENCES public.probes(id);


--
-- Name: dataset_lineages fk_dataset_lineages_dataset_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.dataset_lineages
    ADD CONSTRAINT fk_dataset_lineages_dataset_id FOREIGN KEY (dataset_id) REFERENCES public.datasets(id) ON DELETE CASCADE;


--
-- Name: dataset_rows fk_dataset_rows_dataset_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.dataset_rows
    ADD CONSTRAINT fk_dataset_rows_dataset_id FOREIGN KEY (dataset_id) REFERENCES public.datasets(id) ON DELETE CASCADE;


--
-- Name: decision_metadata fk_decision_metadata_decision_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.decision_metadata
    ADD CONSTRAINT fk_decision_metadata_decision_id FOREIGN KEY (decision_id) REFERENCES public.decisions(id) ON DELETE CASCADE;


--
-- Name: guard_probes fk_guard_probes_alias; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.guard_probes
    ADD CONSTRAINT fk_guard_probes_alias FOREIGN KEY (alias) REFERENCES public.aliases(name);


--
-- Name: guard_probes fk_guard_probes_guard; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.guard_probes
    ADD CONSTRAINT fk_guard_probes_guard FOREIGN KEY (guard) REFERENCES public.guards(name) ON DELETE CASCADE;


--
-- Name: guard_probes fk_guard_probes_probe_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.guard_probes
    ADD CONSTRAINT fk_guard_probes_probe_id FOREIGN KEY (probe_id) REFERENCES public.probes(id);


--
-- Name: job_inputs fk_job_inputs_job_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.job_inputs
    ADD CONSTRAINT fk_job_inputs_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: probe_weights fk_probe_weights_probe_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.probe_weights
    ADD CONSTRAINT fk_probe_weights_probe_id FOREIGN KEY (probe_id) REFERENCES public.probes(id) ON DELETE CASCADE;


--
-- Name: project_answers fk_project_answers_project_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.project_answers
    ADD CONSTRAINT fk_project_answers_project_id FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;


--
-- Name: project_rankings fk_project_rankings_project_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.project_rankings
    ADD CONSTRAINT fk_project_rankings_project_id FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;


--
-- Name: project_sources fk_project_sources_dataset_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.project_sources
    ADD CONSTRAINT fk_project_sources_dataset_id FOREIGN KEY (dataset_id) REFERENCES public.datasets(id);


--
-- Name: project_sources fk_project_sources_project_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.project_sources
    ADD CONSTRAINT fk_project_sources_project_id FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;


--
-- Name: project_vectors fk_project_vectors_project_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.project_vectors
    ADD CONSTRAINT fk_project_vectors_project_id FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;


--
-- Name: result_chunks fk_result_chunks_job_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.result_chunks
    ADD CONSTRAINT fk_result_chunks_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: tasks fk_tasks_job_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT fk_tasks_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--

\unrestrict 69CZN9IXGlAaDJeJWazh70KdHUaCLzRPW62Rdnw6a7D3T7C3YFChz3KJSDzLebe

