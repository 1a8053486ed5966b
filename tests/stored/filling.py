"""Has a service store one of everything that it can."""

import json
from datetime import timedelta

from sqlalchemy import delete, insert, select

from store.columns import first_id_at, minute_of, time_of
from store.guards.decisions import ID_PREFIX
from store.tables import CountRecord, DecisionRecord, MetadataRecord
from tests.stored.observing import DELETED_ALIAS, LOG_START
from tests.support.api import make_rows, ok
from tests.support.candidates import compare
from tests.support.categories import category_rows
from tests.support.guards import PRIVATE, PUBLIC, bad, chat, check, database_of, fine, rule
from tests.support.projects import Project, make_pool
from tests.support.tags import make_tagged_rows, train_tagger

SPECS = [
    *({"method": name} for name in ("last", "mean", "mass_mean", "attention", "moment_kernel")),
    *({"method": name, "rank": 4} for name in ("quadratic", "covariance", "signature")),
    {"method": "covariance", "rank": 4, "normalize": "sqrt"},
    {"method": "bhattacharyya", "dimensions": 4, "landmarks": 16},
    {"method": "rfm", "landmarks": 16},
    {"method": "rolling", "window": 4},
    {"method": "quadratic", "rank": 4, "pool": "last"},
    {"method": "rfm", "landmarks": 16, "pool": "last"},
    {"method": "blend"},
]
TAGGING_SPECS = [
    {"method": "token_linear"},
    {"method": "token_quadratic", "rank": 4},
    {"method": "token_network", "units": 8, "context": False},
    {"method": "token_network", "units": 16},
]
SETTINGS = {"decision_queue_mb": 1}  # so that one long text overflows it
OPEN_STREAM = "still growing"  # in the guard `chat`, and allowed so far


def fill(deployment):
    api = deployment.api
    _add_probes_of_whole_texts(api)
    _add_taggers(api)
    _add_rollouts(api)
    _add_guards(api)
    _add_projects(api)
    with database_of(deployment) as database, database.begin() as session:
        _postdate_logs(session.connection())


def _add_probes_of_whole_texts(api):
    rows = make_rows(30)
    first = api.train(rows, specs=SPECS, alias="tone", positive_label="zebra", target_fpr=0.2)
    three = make_rows(30, labels=("zebra", "apple", "mango"))
    api.train(three, specs=[SPECS[6]], recipe="fixed", max_tokens=16, overflow="window")
    api.train([row | {"label": at / 7} for at, row in enumerate(rows)], task="regression")
    chats = [{"messages": [{"role": "user", "content": r.pop("text")}], **r} for r in make_rows(30)]
    api.train(chats, roles=["user"])
    spanned = {"add": [rows[0] | {"span": {"start": 4, "end": 12}}], "remove": [1]}
    revised = ok(api.post(f"/v1/datasets/{first['request']['dataset']}/revise", json=spanned), 201)
    api.train(dataset=revised["id"], specs=[SPECS[3], SPECS[-1]], layers=[1, 3])
    lines = (f"{row['text']},{'|'.join(row['labels'])}" for row in category_rows(30))
    moods = ok(api.upload_file("\n".join(["text,label", *lines]), label_separator="|"), 201)["id"]
    unknown = {"relabel": {0: {"rude": False, "warm": None}}}
    moods = ok(api.post(f"/v1/datasets/{moods}/revise", json=unknown), 201)["id"]
    api.train(dataset=moods, specs=[SPECS[1], SPECS[-1]])
    monitor = api.train(dataset=moods, specs=[SPECS[11]], purpose="monitor")["result"]["best_probe"]
    rates = {"target_fpr": 0.2, "review_fpr": 0.4}
    api.calibrate(monitor, category_rows(12, seed=1), alias="moods", **rates)
    ok(api.put("/v1/aliases/tone", json={"probe": first["result"]["probes"][6]["id"]}))
    api.finished(api.start_bulk(["tone"], [*rows[:4], {"text": "\x04", "id": "no tokens"}]))


def _add_taggers(api):
    rows = make_tagged_rows(40)
    lines = (json.dumps(row | {"source": f"shop {at % 2}"}) for at, row in enumerate(rows))
    file = api.upload_file("\n".join(lines), "tags.jsonl", keep_columns="source")
    in_chat = {"messages": chat("the menu", rows[1]["text"]), "id": "chat", "group": "chats"}
    in_chat |= {"tags": [tag | {"message": 1} for tag in rows[1]["tags"]], "split": "train"}
    changes = {"add": [in_chat], "retag": {2: rows[2]["tags"][:1]}, "remove": [3]}
    revised = ok(api.post(f"/v1/datasets/{ok(file, 201)['id']}/revise", json=changes), 201)["id"]
    job = train_tagger(api, dataset=revised, specs=TAGGING_SPECS)
    tagger = job["result"]["probes"][-1]["id"]
    api.calibrate(tagger, make_tagged_rows(10, seed=1), target_recall=0.9, alias="tags")
    api.finished(api.start_bulk(["tags"], make_tagged_rows(4, seed=2)))


def _add_rollouts(api):
    """An alias that is moved in every way, and one that is deleted."""
    request = {"positive_label": "zebra", "target_fpr": 0.2, "layers": [0], "alias": "live"}
    parts = [api.upload(make_rows(20, seed=seed)) for seed in (3, 4)]
    several = {"dataset": None, "datasets": parts, "controls": ["held_out_dataset"]}
    first = api.train(**several, **request)
    again = {"previous_job": first["id"], "promote": "if_not_worse"}
    api.train(dataset=parts[0], test_dataset=parts[1], **again, **request)
    rows, traffic = make_rows(10, seed=5), [{"text": fine(seed)} for seed in range(3)]
    lax = api.calibrate("live", threshold=1e-9)["result"]["probe"]
    assert not compare(api, lax, "live", rows, traffic, alias="live")["result"]["passed"]
    ok(api.put("/v1/aliases/live", json={"probe": lax}))
    better = first["result"]["best_probe"]
    assert compare(api, better, "live", rows, alias="live", equal_fpr=True)["result"]["passed"]
    ok(api.put("/v1/aliases/live", json={"probe": lax}))
    ok(api.post("/v1/aliases/live/rollback"))
    ok(api.put(f"/v1/aliases/{DELETED_ALIAS}", json={"probe": lax}))
    ok(api.delete(f"/v1/aliases/{DELETED_ALIAS}"), 204)


def _add_guards(api):
    """Decisions of every action, and from two versions of one policy."""
    monitor = ok(api.get("/v1/aliases/moods"))["probe"]
    rules = [rule("live", roles=["user"]), rule(monitor, "log")]
    ok(api.put("/v1/guards/chat", json={"rules": rules[:1]}))
    check(api, "chat", bad())
    policy = {"rules": rules, "log": {"texts": "all", "days": 30}, "timeout_seconds": 60}
    ok(api.put("/v1/guards/chat", json=policy | {"expected_version": 1}))
    for at, row in enumerate(make_rows(6, seed=6)):
        metadata = {"user": f"user {at % 2}", "turn": at // 4, "paid": at == 0}
        decision = check(api, "chat", chat(row["text"], bad(at)), metadata=metadata)["id"]
        if at < 2:
            label = {"label": row["label"], "rule": 0}
            ok(api.put(f"/v1/guards/chat/decisions/{decision}/label", json=label))
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    assert check(api, "chat", chat([{"type": "text", "text": bad()}, image]))["error"]
    for text in (fine()[:12], fine()):  # the first rule skips them
        check(api, "chat", [{"role": "assistant", "content": text}], stream=OPEN_STREAM)
    check(api, "chat", "menu " * 110_000)  # which is only counted

    policy = {"rules": [rule("tags", "mask")], "on_error": "allow", "skip_media": True}
    ok(api.put("/v1/guards/masks", json=policy | {"log": {"texts": "flagged", "sample": 0.5}}))
    assert check(api, "masks", PRIVATE)["action"] == "mask"
    check(api, "masks", chat(PUBLIC, PRIVATE))
    check(api, "masks", PUBLIC)
    ok(api.put("/v1/guards/masks", json=policy | {"log": {"texts": "all", "unmasked": True}}))
    check(api, "masks", PRIVATE)
    ok(api.get("/v1/guards/masks/decisions"))  # which writes those that wait


def _add_projects(api):
    """Of classes, from a file and a probe; of categories; and from a guard's log."""
    rows = make_pool(60, labels=("apple", "zebra"))
    lines = (f"{row['text']},shop {at % 2}" for at, row in enumerate(rows))
    options = {"labelled": False, "text_column": "text", "keep_columns": "source"}
    pool = ok(api.upload_file("\n".join(["text,source", *lines]), **options), 201)["id"]
    project = Project(api, rows, datasets=[pool], name="tone", probe="live", random_share=0.5)
    while not project.get()["estimate"]:
        project.answer(project.next(10, labeller="first"), labeller="first")
    skipped, taken_back, *_ = held = project.next(6, labeller="second")
    project.answer(held[1:3], labeller="second")
    ok(project.try_labels({"row": skipped["row"], "skip": True}))
    ok(project.try_labels({"row": taken_back["row"], "label": None}))
    project.train(headers={"Idempotency-Key": "first training"})

    moods = {"labels": ["rude", "warm"], "task": "multi_label", "positive_label": None}
    project = Project(api, category_rows(12, seed=2), examples=category_rows(6, seed=3), **moods)
    project.answer(project.next(4))

    logged = ok(api.post("/v1/projects", json={"guard": "chat", "probe": "live"}), 201)
    Project(api, existing=logged["id"])


def _postdate_logs(connection):
    """Moves them to `LOG_START`, since no policy keeps a decision for over 366 days."""
    tables = [record.__table__ for record in (DecisionRecord, MetadataRecord, CountRecord)]
    decisions, metadata, counts = stored = [
        [dict(row) for row in connection.execute(select(table)).mappings()] for table in tables
    ]
    minutes = minute_of(LOG_START) - min(count["minute"] for count in counts)
    for rows, key in ((decisions, "id"), (metadata, "decision_id")):
        for row in rows:
            start = first_id_at(ID_PREFIX, time_of(row[key]) + timedelta(minutes=minutes))
            row[key] = start + row[key][len(start) :]
    for count in counts:
        count["minute"] += minutes
    for table, rows in zip(tables, stored, strict=True):
        connection.execute(delete(table))
        connection.execute(insert(table), rows)
