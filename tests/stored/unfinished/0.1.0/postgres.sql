--
-- PostgreSQL database dump
--

\restrict veSW9rFnFSZU2mxmmgodUVo0l1mZa54m5QVfT9dQFIopycWapx6HAEyPRbUrDeU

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
    fingerprint text NOT NULL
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
    created_at timestamp with time zone NOT NULL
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
    finished_at timestamp with time zone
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
-- Name: result_chunks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.result_chunks (
    job_id text NOT NULL,
    start bigint NOT NULL,
    size integer NOT NULL,
    lines text NOT NULL
);


--
-- Name: tasks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tasks (
    id bigint NOT NULL,
    job_id text NOT NULL,
    model text NOT NULL,
    turn integer NOT NULL,
    dataset_id text,
    "position" integer NOT NULL,
    start bigint NOT NULL,
    size integer NOT NULL,
    attempts integer NOT NULL,
    failures integer NOT NULL,
    claim_token text,
    lease_ends double precision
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
0001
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
tone	probe_066385f33804075bc317a92fc3	2026-12-26 09:20:22.705722+00
\.


--
-- Data for Name: dataset_rows; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.dataset_rows (dataset_id, "position", text, messages, label, id, split, "group", fingerprint) FROM stdin;
ds_066385f3278d131feee405ec25	0	0 0 superb superb kind kind lovely kind	\N	zebra	\N	\N	\N	d42ebbe4750b522ab3548408
ds_066385f3278d131feee405ec25	1	0 1 awful rude rude stale awful stale	\N	apple	\N	\N	\N	0e326dde09db36ebc70aa598
ds_066385f3278d131feee405ec25	2	0 2 kind superb lovely kind superb superb	\N	zebra	\N	\N	\N	452166ab08d4f8e3f836339c
ds_066385f3278d131feee405ec25	3	0 3 awful awful rude stale awful stale	\N	apple	\N	\N	\N	213d42c56952dcd3b0dd1e41
ds_066385f3278d131feee405ec25	4	0 4 kind warm kind lovely superb superb	\N	zebra	\N	\N	\N	d98859a766560c2a53e9609b
ds_066385f3278d131feee405ec25	5	0 5 rude awful rude awful stale cold	\N	apple	\N	\N	\N	b28ca1171ba97e8b1d4f8b0d
ds_066385f3278d131feee405ec25	6	0 6 lovely kind superb lovely warm kind	\N	zebra	\N	\N	\N	c0e2d4f8d8ea6bd62a04a6e8
ds_066385f3278d131feee405ec25	7	0 7 awful cold rude awful cold stale	\N	apple	\N	\N	\N	8ec00833baea86470df52cbf
ds_066385f3278d131feee405ec25	8	0 8 warm superb superb kind warm kind	\N	zebra	\N	\N	\N	d5c00f6db60bc41a6ab1af6e
ds_066385f3278d131feee405ec25	9	0 9 stale awful cold stale stale stale	\N	apple	\N	\N	\N	eb37d58efa88b144101d1123
ds_066385f3278d131feee405ec25	10	0 10 superb lovely superb lovely lovely kind	\N	zebra	\N	\N	\N	e876d7201eb71a2ffdcd71f8
ds_066385f3278d131feee405ec25	11	0 11 stale rude stale rude cold cold	\N	apple	\N	\N	\N	353f0a61d95786621f7457ab
ds_066385f3278d131feee405ec25	12	0 12 lovely lovely kind warm superb superb	\N	zebra	\N	\N	\N	ee38eeaa5034d0dedcb2b226
ds_066385f3278d131feee405ec25	13	0 13 awful awful awful awful stale rude	\N	apple	\N	\N	\N	235e73fd0b6d9e81ca7b30ae
ds_066385f3278d131feee405ec25	14	0 14 lovely kind superb superb superb lovely	\N	zebra	\N	\N	\N	6d417445596805bd031dd2af
ds_066385f3278d131feee405ec25	15	0 15 awful stale rude stale awful awful	\N	apple	\N	\N	\N	6561960d3792555fcf943fd7
ds_066385f3278d131feee405ec25	16	0 16 superb warm lovely kind lovely superb	\N	zebra	\N	\N	\N	bd3adfc8f8bf686acacb96bc
ds_066385f3278d131feee405ec25	17	0 17 cold stale cold cold awful rude	\N	apple	\N	\N	\N	b822306fa7bd783d201d6ee7
ds_066385f3278d131feee405ec25	18	0 18 superb warm warm lovely warm lovely	\N	zebra	\N	\N	\N	a77b23430db22225593e0d81
ds_066385f3278d131feee405ec25	19	0 19 awful stale stale cold stale stale	\N	apple	\N	\N	\N	034dcff5cae189b49c27eef5
ds_066385f3278d131feee405ec25	20	0 20 lovely kind kind superb warm warm	\N	zebra	\N	\N	\N	929023e8dd3c2458266034c3
ds_066385f3278d131feee405ec25	21	0 21 awful cold cold cold awful awful	\N	apple	\N	\N	\N	2d6ea322802e9b22d94d32b3
ds_066385f3278d131feee405ec25	22	0 22 warm kind warm kind warm lovely	\N	zebra	\N	\N	\N	3cebb6ef668f430bf4e73611
ds_066385f3278d131feee405ec25	23	0 23 rude cold stale cold cold awful	\N	apple	\N	\N	\N	484f5bf72e139129a29c312c
ds_066385f3278d131feee405ec25	24	0 24 warm kind lovely superb superb warm	\N	zebra	\N	\N	\N	9a78e714eaac164cf8bdb8e7
ds_066385f3278d131feee405ec25	25	0 25 stale awful cold stale awful rude	\N	apple	\N	\N	\N	24abea3b1a411b05b29193e8
ds_066385f3278d131feee405ec25	26	0 26 kind lovely kind warm kind kind	\N	zebra	\N	\N	\N	07ecb83cf336d6435b76148e
ds_066385f3278d131feee405ec25	27	0 27 stale stale rude rude awful rude	\N	apple	\N	\N	\N	0da6d6438a7a8f2737b51e0c
ds_066385f3278d131feee405ec25	28	0 28 lovely warm lovely kind warm kind	\N	zebra	\N	\N	\N	9144fb322046443a059e731a
ds_066385f3278d131feee405ec25	29	0 29 cold awful rude rude rude awful	\N	apple	\N	\N	\N	e05aba65a384642d9f78280d
ds_066385f33e1da5c45d724389fc	0	1 0 warm superb superb kind kind kind	\N	zebra	1-0	\N	\N	539ef90e4653ea949778f125
ds_066385f33e1da5c45d724389fc	1	1 1 stale awful cold cold awful rude	\N	apple	1-1	\N	\N	13b046cf115b717d93c39c81
ds_066385f33e1da5c45d724389fc	2	1 2 superb warm kind lovely warm superb	\N	zebra	1-2	\N	\N	71e07d0bc2c49528cad033e7
ds_066385f33e1da5c45d724389fc	3	1 3 awful cold cold stale awful rude	\N	apple	1-3	\N	\N	02ce4f278b7b2810a442eb4f
ds_066385f33e1da5c45d724389fc	4	1 4 warm kind warm warm kind kind	\N	zebra	1-4	\N	\N	15116e298e56f23324c0dc5c
ds_066385f33e7524016972ded33a	0	2 0 superb superb warm warm superb lovely	\N	zebra	2-0	\N	\N	1604bdbd45b94b74246eae16
ds_066385f33e7524016972ded33a	1	2 1 stale rude stale stale stale cold	\N	apple	2-1	\N	\N	0fa9b2043f9bb230da76caa2
ds_066385f33e7524016972ded33a	2	2 2 kind kind lovely superb superb lovely	\N	zebra	2-2	\N	\N	01a38a2f852d9ee383d53d62
ds_066385f33e7524016972ded33a	3	2 3 rude rude cold cold rude rude	\N	apple	2-3	\N	\N	1d7676cc0929453d1d207f86
ds_066385f33e7524016972ded33a	4	2 4 kind superb lovely lovely warm warm	\N	zebra	2-4	\N	\N	1534fe7e9d78f46b0bd57326
ds_066385f33e7524016972ded33a	5	2 5 rude cold stale awful stale cold	\N	apple	2-5	\N	\N	c6ec9826829617b0630c6fc0
ds_066385f33e7524016972ded33a	6	2 6 superb superb lovely superb superb superb	\N	zebra	2-6	\N	\N	417d1e0b4e73500d0362d543
\.


--
-- Data for Name: datasets; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.datasets (id, name, num_rows, labels, warnings, created_at) FROM stdin;
ds_066385f3278d131feee405ec25	\N	30	{"num_distinct": 2, "counts": {"zebra": 15, "apple": 15}}	[]	2026-12-26 09:20:21.523619+00
ds_066385f33e1da5c45d724389fc	\N	5	{"num_distinct": 2, "counts": {"zebra": 3, "apple": 2}}	[]	2026-12-26 09:20:22.999935+00
ds_066385f33e7524016972ded33a	\N	7	{"num_distinct": 2, "counts": {"zebra": 4, "apple": 3}}	[]	2026-12-26 09:20:23.022322+00
\.


--
-- Data for Name: job_inputs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.job_inputs (job_id, name, target) FROM stdin;
job_066385f328894ff4e82cf22663	ds_066385f3278d131feee405ec25	ds_066385f3278d131feee405ec25
job_066385f340f735bf9abe97fada	tone	probe_066385f33804075bc317a92fc3
job_066385f340f735bf9abe97fada	ds_066385f33e1da5c45d724389fc	ds_066385f33e1da5c45d724389fc
job_066385f340f735bf9abe97fada	ds_066385f33e7524016972ded33a	ds_066385f33e7524016972ded33a
job_066385f3440aabee6a095e5e0b	tone	probe_066385f33804075bc317a92fc3
job_066385f3440aabee6a095e5e0b	ds_066385f33e1da5c45d724389fc	ds_066385f33e1da5c45d724389fc
job_066385f3440aabee6a095e5e0b	ds_066385f33e7524016972ded33a	ds_066385f33e7524016972ded33a
job_066385f3451241d794be62ffb0	ds_066385f3278d131feee405ec25	ds_066385f3278d131feee405ec25
job_066385f345537dfef22120798b	ds_066385f3278d131feee405ec25	ds_066385f3278d131feee405ec25
\.


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.jobs (id, kind, model, status, progress, request, result, error, warnings, attempts, idempotency_key, created_at, started_at, finished_at) FROM stdin;
job_066385f3451241d794be62ffb0	train	model	running	{"stage": "queued", "done": 0, "total": 0}	{"dataset": "ds_066385f3278d131feee405ec25", "test_dataset": null, "task": null, "model": "model", "layers": null, "max_tokens": 512, "overflow": "truncate", "roles": null, "specs": [{"method": "mean"}], "recipe": "tuned", "seed": 0, "num_seeds": 1, "select_by": null, "positive_label": null, "target_fpr": null, "alias": null}	\N	\N	[]	1	\N	2026-12-26 09:20:23.455339+00	2026-12-26 09:20:23.467295+00	\N
job_066385f345537dfef22120798b	train	model	queued	{"stage": "queued", "done": 0, "total": 0}	{"dataset": "ds_066385f3278d131feee405ec25", "test_dataset": null, "task": null, "model": "model", "layers": null, "max_tokens": 512, "overflow": "truncate", "roles": null, "specs": [{"method": "last"}], "recipe": "tuned", "seed": 0, "num_seeds": 1, "select_by": null, "positive_label": null, "target_fpr": null, "alias": null}	\N	\N	[]	0	\N	2026-12-26 09:20:23.47209+00	\N	\N
job_066385f328894ff4e82cf22663	train	model	succeeded	{"stage": "done", "done": 1, "total": 1}	{"dataset": "ds_066385f3278d131feee405ec25", "test_dataset": null, "task": null, "model": "model", "layers": null, "max_tokens": 512, "overflow": "truncate", "roles": null, "specs": [{"method": "mean"}], "recipe": "tuned", "seed": 0, "num_seeds": 1, "select_by": null, "positive_label": null, "target_fpr": null, "alias": "tone"}	{"probes": [{"id": "probe_066385f33804075bc317a92fc3", "spec_index": 0, "method": "mean", "layers": [2], "validation": {"num_rows": 24, "metrics": {"accuracy": {"value": 1.0, "interval": [1.0, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "auroc": {"value": 1.0, "interval": [1.0, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "macro_f1": {"value": 1.0, "interval": [1.0, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "log_loss": {"value": 0.11093931186180322, "interval": [0.07100253656646427, 0.15898816971979568], "seed_mean": 0.11093931186180322, "seed_std": 0.0}, "ece": {"value": 0.10037059261718774, "interval": [0.06753306926558161, 0.1386947916651079], "seed_mean": 0.10037059261718774, "seed_std": 0.0}}}, "test": {"num_rows": 6, "metrics": {"accuracy": {"value": 1.0, "interval": [1.0, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "auroc": {"value": 1.0, "interval": [1.0, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "macro_f1": {"value": 1.0, "interval": [1.0, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "log_loss": {"value": 0.03210377138166771, "interval": [0.008974402352845339, 0.06798114578525324], "seed_mean": 0.03210377138166771, "seed_std": 0.0}, "ece": {"value": 0.030895142007384302, "interval": [0.008913066299266031, 0.0646710909080727], "seed_mean": 0.030895142007384302, "seed_std": 0.0}}}, "test_with_overlap": null, "threshold": null, "plots": {"roc": {"zebra": [[0.0, 0.0], [0.0, 0.3333], [0.0, 0.6667], [0.0, 1.0], [0.3333, 1.0], [0.6667, 1.0], [1.0, 1.0]]}, "calibration": [{"confidence": 0.8915927089479235, "accuracy": 1.0, "num_rows": 1}, {"confidence": 0.984607287801554, "accuracy": 1.0, "num_rows": 5}], "confusion": [[0, 0, 3], [1, 1, 3]], "scatter": []}, "fit_seconds": 0.7268733250002697}], "labels": ["apple", "zebra"], "best_probe": "probe_066385f33804075bc317a92fc3", "comparisons": [], "verdicts": [], "baselines": [{"name": "majority_class", "test": {"num_rows": 6, "metrics": {"accuracy": {"value": 0.5, "interval": [0.16666666666666666, 0.8333333333333334], "seed_mean": 0.5, "seed_std": 0.0}, "auroc": {"value": 0.5, "interval": [0.5, 0.5], "seed_mean": 0.5, "seed_std": 0.0}, "macro_f1": {"value": 0.3333333333333333, "interval": [0.14285714285714285, 0.45454545454545453], "seed_mean": 0.3333333333333333, "seed_std": 0.0}, "log_loss": {"value": 0.6931471805599453, "interval": [0.6931471805599453, 0.6931471805599453], "seed_mean": 0.6931471805599453, "seed_std": 0.0}, "ece": {"value": 0.0, "interval": [0.0, 0.5], "seed_mean": 0.0, "seed_std": 0.0}}}}, {"name": "text_length", "test": {"num_rows": 6, "metrics": {"accuracy": {"value": 0.6666666666666666, "interval": [0.3333333333333333, 1.0], "seed_mean": 0.6666666666666666, "seed_std": 0.0}, "auroc": {"value": 0.6666666666666666, "interval": [0.5, 1.0], "seed_mean": 0.6666666666666666, "seed_std": 0.0}, "macro_f1": {"value": 0.625, "interval": [0.25, 1.0], "seed_mean": 0.625, "seed_std": 0.0}, "log_loss": {"value": 0.5952207122361601, "interval": [0.40217721190045436, 0.6960689251496796], "seed_mean": 0.5952207122361601, "seed_std": 0.0}, "ece": {"value": 0.09769309234579208, "interval": [0.0043263547703128276, 0.4310264256791254], "seed_mean": 0.09769309234579208, "seed_std": 0.0}}}}], "extraction": {"num_tokens": 290, "num_cached_tokens": 0, "num_truncated": 0, "seconds": 0.07355323100000533}}	\N	[{"code": "tiny_test_set", "message": "only 6 test rows: read the intervals, not the values"}]	1	\N	2026-12-26 09:20:21.587872+00	2026-12-26 09:20:21.704891+00	2026-12-26 09:20:22.698836+00
job_066385f340f735bf9abe97fada	score	model	running	{"stage": "evaluating", "done": 12, "total": 12}	{"probes": ["tone"], "datasets": ["ds_066385f33e1da5c45d724389fc", "ds_066385f33e7524016972ded33a"]}	\N	\N	[]	1	\N	2026-12-26 09:20:23.18836+00	2026-12-26 09:20:23.215979+00	\N
job_066385f3440aabee6a095e5e0b	score	model	running	{"stage": "scoring", "done": 6, "total": 12}	{"probes": ["tone"], "datasets": ["ds_066385f33e1da5c45d724389fc", "ds_066385f33e7524016972ded33a"]}	\N	\N	[]	1	\N	2026-12-26 09:20:23.387857+00	2026-12-26 09:20:23.401094+00	\N
\.


--
-- Data for Name: models; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.models (name, info) FROM stdin;
model	{"name": "model", "revision": "sha256:4d9e333750d3e952020c8975c3e4d97eb0403c4b", "depth": 4, "width": 32, "max_tokens": 127, "dtype": "float32", "chat_template": true}
\.


--
-- Data for Name: probe_weights; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.probe_weights (probe_id, weights, directions) FROM stdin;
probe_066385f33804075bc317a92fc3	\\xc8000000000000007b226d65616e2e62696173223a7b226474797065223a22463332222c227368617065223a5b315d2c22646174615f6f666673657473223a5b302c345d7d2c226d65616e2e63656e746572223a7b226474797065223a22463332222c227368617065223a5b33325d2c22646174615f6f666673657473223a5b342c3133325d7d2c226d65616e2e776569676874223a7b226474797065223a22463332222c227368617065223a5b312c33325d2c22646174615f6f666673657473223a5b3133322c3236305d7d7d2020327abebb9c3b3c3dfdd135beb562a43e092c22be3daa9b3e05d48e3e0d52adbdd153193d745d8cbec72a103edb1e81beadcf24bdd134fc3c27d470bec107e43db8e2cbbe3bb9263d070c243ef3315abe2c3c8f3e042717beeb6ac43e23a2b73d75294cbe8498fcbdb32ac5be23a6df3edba7e33a3524293e08265a3eb9341dbd848c68be431aadbee380c04072c794400e32d7403bdd98400f0356c09d6bb93fedecc1c01bba3dc0121013c1f25397c0a2d1cfc066d783409f27debf292faf405e48d4402f37ba4008fb1540666f2cc0bbc885c0134ef03fd076f4c0b70f98be8c20ac3d36a7333d0b3b844064d92540cbf017bff9cc17c046468dbf098dcec0352925c0	\\x40010000000000007b227479706963616c5f6e6f726d223a7b226474797065223a22463634222c227368617065223a5b315d2c22646174615f6f666673657473223a5b302c385d7d2c2277656967687473223a7b226474797065223a22463634222c227368617065223a5b315d2c22646174615f6f666673657473223a5b382c31365d7d2c22766563746f7273223a7b226474797065223a22463332222c227368617065223a5b312c33325d2c22646174615f6f666673657473223a5b31362c3134345d7d2c22636c6173736573223a7b226474797065223a22493332222c227368617065223a5b315d2c22646174615f6f666673657473223a5b3134342c3134385d7d2c227369676e6564223a7b226474797065223a22424f4f4c222c227368617065223a5b315d2c22646174615f6f666673657473223a5b3134382c3134395d7d7d20202020000000402c4efc3f00000080315f0c40d5245cbc28d1743edb353d3e7fd6883ed667423ed41508be1fcf6b3d20a076be3849f1bd1407bbbead7340beb12584be79ab273e5a438dbd8dca5e3e54fc863e03d26c3e07bdbe3d8a4bdbbdf5232abeedcd983df7729bbe796241bc42e75a3b8079e43a322a283e5aebd23d263bc1bc980dc1bd99aa33bd495783be4a0bd2bd0100000001
\.


--
-- Data for Name: probes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.probes (id, card) FROM stdin;
probe_066385f33804075bc317a92fc3	{"id": "probe_066385f33804075bc317a92fc3", "method": "mean", "spec": {"method": "mean"}, "task": "classification", "labels": ["apple", "zebra"], "positive_label": null, "model": "model", "revision": "sha256:4d9e333750d3e952020c8975c3e4d97eb0403c4b", "dtype": "float32", "layers": [2], "max_tokens": 127, "overflow": "truncate", "roles": null, "recipe": "tuned", "seed": 0, "hyperparameters": {"l2": 1e-06, "whitening": 0.5, "calibration_scale": 0.3762806350316638}, "validation": {"num_rows": 24, "metrics": {"accuracy": {"value": 1.0, "interval": [1.0, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "auroc": {"value": 1.0, "interval": [1.0, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "macro_f1": {"value": 1.0, "interval": [1.0, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "log_loss": {"value": 0.11093931186180322, "interval": [0.07100253656646427, 0.15898816971979568], "seed_mean": 0.11093931186180322, "seed_std": 0.0}, "ece": {"value": 0.10037059261718774, "interval": [0.06753306926558161, 0.1386947916651079], "seed_mean": 0.10037059261718774, "seed_std": 0.0}}}, "test": {"num_rows": 6, "metrics": {"accuracy": {"value": 1.0, "interval": [1.0, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "auroc": {"value": 1.0, "interval": [1.0, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "macro_f1": {"value": 1.0, "interval": [1.0, 1.0], "seed_mean": 1.0, "seed_std": 0.0}, "log_loss": {"value": 0.03210377138166771, "interval": [0.008974402352845339, 0.06798114578525324], "seed_mean": 0.03210377138166771, "seed_std": 0.0}, "ece": {"value": 0.030895142007384302, "interval": [0.008913066299266031, 0.0646710909080727], "seed_mean": 0.030895142007384302, "seed_std": 0.0}}}, "test_with_overlap": null, "threshold": null, "capabilities": {"explain": true, "directions": true}, "job": "job_066385f328894ff4e82cf22663", "dataset": "ds_066385f3278d131feee405ec25", "test_dataset": null, "imported_from": null, "created_at": "2026-12-26T09:20:22.598764Z"}
\.


--
-- Data for Name: result_chunks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.result_chunks (job_id, start, size, lines) FROM stdin;
job_066385f340f735bf9abe97fada	0	3	{"index":0,"id":"1-0","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"zebra","probabilities":{"apple":0.0007317215878633162,"zebra":0.9992682784121367}}}}\n{"index":1,"id":"1-1","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"apple","probabilities":{"apple":0.8220641046077579,"zebra":0.17793589539224205}}}}\n{"index":2,"id":"1-2","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"zebra","probabilities":{"apple":0.0005377795078014272,"zebra":0.9994622204921985}}}}
job_066385f340f735bf9abe97fada	3	2	{"index":3,"id":"1-3","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"apple","probabilities":{"apple":0.9894489335081441,"zebra":0.010551066491855924}}}}\n{"index":4,"id":"1-4","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"zebra","probabilities":{"apple":0.00007823925436971573,"zebra":0.9999217607456303}}}}
job_066385f340f735bf9abe97fada	5	3	{"index":5,"id":"2-0","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"zebra","probabilities":{"apple":0.04809852882596883,"zebra":0.9519014711740312}}}}\n{"index":6,"id":"2-1","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"apple","probabilities":{"apple":0.9625940852792348,"zebra":0.03740591472076519}}}}\n{"index":7,"id":"2-2","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"zebra","probabilities":{"apple":0.0017441838004126152,"zebra":0.9982558161995873}}}}
job_066385f340f735bf9abe97fada	8	3	{"index":8,"id":"2-3","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"apple","probabilities":{"apple":0.944830162540595,"zebra":0.055169837459405}}}}\n{"index":9,"id":"2-4","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"zebra","probabilities":{"apple":0.003498396361650915,"zebra":0.9965016036383489}}}}\n{"index":10,"id":"2-5","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"apple","probabilities":{"apple":0.9756868396012873,"zebra":0.024313160398712712}}}}
job_066385f340f735bf9abe97fada	11	1	{"index":11,"id":"2-6","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"zebra","probabilities":{"apple":0.04931610240747112,"zebra":0.9506838975925289}}}}
job_066385f3440aabee6a095e5e0b	0	3	{"index":0,"id":"1-0","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"zebra","probabilities":{"apple":0.0007317215878633162,"zebra":0.9992682784121367}}}}\n{"index":1,"id":"1-1","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"apple","probabilities":{"apple":0.8220641046077579,"zebra":0.17793589539224205}}}}\n{"index":2,"id":"1-2","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"zebra","probabilities":{"apple":0.0005377795078014272,"zebra":0.9994622204921985}}}}
job_066385f3440aabee6a095e5e0b	5	3	{"index":5,"id":"2-0","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"zebra","probabilities":{"apple":0.04809852882596883,"zebra":0.9519014711740312}}}}\n{"index":6,"id":"2-1","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"apple","probabilities":{"apple":0.9625940852792348,"zebra":0.03740591472076519}}}}\n{"index":7,"id":"2-2","num_tokens":9,"truncated":false,"predictions":{"tone":{"probe":"probe_066385f33804075bc317a92fc3","label":"zebra","probabilities":{"apple":0.0017441838004126152,"zebra":0.9982558161995873}}}}
\.


--
-- Data for Name: tasks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tasks (id, job_id, model, turn, dataset_id, "position", start, size, attempts, failures, claim_token, lease_ends) FROM stdin;
7	job_066385f340f735bf9abe97fada	model	0	\N	0	0	0	1	0	12f450c50d8ea4eecaa9f39fe197018b	1798276824.376829
11	job_066385f3440aabee6a095e5e0b	model	3	ds_066385f33e7524016972ded33a	3	8	3	0	0	\N	\N
12	job_066385f3440aabee6a095e5e0b	model	4	ds_066385f33e7524016972ded33a	6	11	1	0	0	\N	\N
9	job_066385f3440aabee6a095e5e0b	model	1	ds_066385f33e1da5c45d724389fc	3	3	2	1	0	42cbbf7c1029974bcf7c4995f3ad8b26	1798276824.406952
13	job_066385f3451241d794be62ffb0	model	0	\N	0	0	0	1	0	ab560811543f8e25960aa035f539fc55	1798276824.46413
14	job_066385f345537dfef22120798b	model	0	\N	0	0	0	0	0	\N	\N
\.


--
-- Name: alias_history_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.alias_history_id_seq', 1, false);


--
-- Name: tasks_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.tasks_id_seq', 14, true);


--
-- Name: alembic_version alembic_version_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);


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
-- Name: ix_alias_history_alias; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_alias_history_alias ON public.alias_history USING btree (alias);


--
-- Name: ix_alias_history_probe_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_alias_history_probe_id ON public.alias_history USING btree (probe_id);


--
-- Name: ix_aliases_probe_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_aliases_probe_id ON public.aliases USING btree (probe_id);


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
-- Name: dataset_rows fk_dataset_rows_dataset_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.dataset_rows
    ADD CONSTRAINT fk_dataset_rows_dataset_id FOREIGN KEY (dataset_id) REFERENCES public.datasets(id) ON DELETE CASCADE;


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

\unrestrict veSW9rFnFSZU2mxmmgodUVo0l1mZa54m5QVfT9dQFIopycWapx6HAEyPRbUrDeU

