"""From labelled messages to a calibrated monitor that says where."""

import csv
from string import ascii_letters

import pytest
from transformers import AutoModel, AutoTokenizer

from probeserve import Client, load_probe
from tests.support.api import WORDS, error_of, make_rows, ok
from tests.support.comparing import assert_holds
from tests.support.needles import conversation, monitor_rows
from tests.support.transcripts import string_at, transcript

SPECS = [{"method": "mean"}, {"method": "rolling"}]


@pytest.fixture(scope="module")
def trained(api):
    return api.train(
        monitor_rows(), purpose="monitor", positive_label="bad", specs=SPECS, layers=[1]
    )


def harmless_chat(at):
    """Each opens in its own way, since a shared opening would give them all one score."""
    first, *rest = conversation(30, seed=100 + at)
    return [first | {"content": f"{ascii_letters[at]} {first['content']}"}, *rest]


@pytest.fixture(scope="module")
def calibrated(api, trained):
    traffic = [{"messages": harmless_chat(at)} for at in range(39)]
    request = {"target_fpr": 0.1, "review_fpr": 0.25, "alias": "watch"}
    return api.calibrate(trained["result"]["best_probe"], traffic, **request)


def codes(job):
    return {warning["code"] for warning in job["warnings"]}


def test_long_inputs_choose_the_probe_and_show_what_length_does(trained):
    result, request = trained["result"], trained["request"]
    assert (request["overflow"], request["target_fpr"]) == ("window", 0.01)
    mean, rolling = result["probes"]
    assert [p["validation"]["metrics"]["auroc"]["value"] for p in (mean, rolling)] == [1, 1]
    assert (result["best_probe"], rolling["validation"]["num_rows"]) == (rolling["id"], 72)
    for probe in (mean, rolling):
        alone, *_, longest = (at for at in result["by_length"] if at["probe"] == probe["id"])
        assert alone["test"] == probe["test"]
        assert longest["num_tokens"] > 50 * alone["num_tokens"]
    assert longest["test"]["metrics"]["auroc"]["value"] == 1
    weaker, stronger = (p["long_validation"]["metrics"]["log_loss"] for p in (mean, rolling))
    assert stronger["interval"][1] < weaker["interval"][0]
    # Twelve negatives make every long input, so those prove little.
    assert longest["test"]["metrics"]["fpr"]["interval"][1] > 0.7


def test_a_calibrated_probe_has_the_old_weights_and_the_rate_asked_for(api, trained, calibrated):
    old, result = trained["result"]["best_probe"], calibrated["result"]
    card, threshold = ok(api.get("/v1/probes/watch")), result["threshold"]
    assert (card["id"], card["calibrated_from"]) == (result["probe"], old)
    assert (card["threshold"], "fpr" in card["test"]["metrics"]) == (threshold, False)
    # Beta(4, 36)
    assert threshold["fpr_interval"] == pytest.approx([0.0287, 0.2087], abs=0.002)
    rows = api.all_of(f"/v1/jobs/{calibrated['id']}/results")
    before = [row["predictions"][old]["probabilities"]["bad"] for row in rows]
    assert [threshold["value"], threshold["review_value"]] == [sorted(before)[k] for k in (-4, -10)]

    ranks = sorted(range(39), key=lambda at: -before[at])
    chats = [harmless_chat(ranks[place]) for place in (0, 6, 20)]
    found = api.predict("watch", None, conversations=chats)
    assert [(p["flagged"], p["review"]) for p in found] == [(1, 0), (0, 1), (0, 0)]
    assert found[0]["probabilities"]["bad"] == pytest.approx(max(before), abs=1e-4)
    assert codes(calibrated) == set()


@pytest.mark.usefixtures("calibrated")
@pytest.mark.parametrize("bad_at", [0, 13, 29])
def test_one_bad_turn_is_caught_and_named_at_any_place(api, bad_at):
    chat = conversation(30, bad_at)
    (found,) = api.predict("watch", None, conversations=[chat], per_message=True)
    peak, messages = found["peak"], found["messages"]
    assert (found["flagged"], peak["message"]) == (True, bad_at)
    assert set(chat[bad_at]["content"][peak["start"] : peak["end"]].split()) & {"cold", "rude"}
    assert [scores["message"] for scores in messages] == list(range(30))
    strongest = max(messages, key=lambda scores: scores["probabilities"]["bad"])
    assert (strongest["message"], strongest["probabilities"]) == (bad_at, found["probabilities"])
    assert sum(scores["label"] == "bad" for scores in messages) == 1


def test_a_monitor_of_another_method_says_where_too(api, trained):
    mean, chat = trained["result"]["probes"][0]["id"], conversation(30, 21)
    (found,) = api.predict(mean, None, conversations=[chat], per_message=True)
    strongest = max(found["messages"], key=lambda scores: scores["probabilities"]["bad"])
    assert found["peak"]["message"] == strongest["message"] == 21


@pytest.mark.usefixtures("calibrated")
def test_overflow_is_the_callers_to_choose_and_a_cut_is_plain(api):
    def scored(overflow):
        reply = api.try_score(
            "watch", None, conversations=[conversation(30, 29)], overflow=overflow
        )
        (result,) = ok(reply)["results"]
        return result["predictions"]["watch"]["label"], result.get("num_unread_messages")

    assert [scored(o) for o in (None, "truncate", "keep_end")] == [
        ("bad", None),
        ("fine", 23),
        ("bad", 22),
    ]
    refused = error_of(api.try_score("watch", [" warm" * 200], overflow="error"), 422)
    assert (refused["code"], "max_tokens" in refused["message"]) == ("text_too_long", False)
    assert refused["advice"] == [{"option": "overflow", "value": "window"}]


@pytest.mark.usefixtures("calibrated")
def test_a_tool_calls_arguments_are_read_live_in_a_job_and_locally(api, tiny_folder, tmp_path):
    chat = transcript("so cold rude stale awful rude cold awful stale")
    (live,) = api.predict("watch", None, conversations=[chat], per_message=True, explain=True)
    peak = live["peak"]
    assert (live["label"], peak["field"]) == ("bad", "tool_calls[0].function.arguments")
    assert "rude" in string_at(chat, peak["message"], peak["field"])[peak["start"] : peak["end"]]

    job = api.finished(api.start_bulk(["watch"], [{"messages": chat}]))
    (stored,) = api.all_of(f"/v1/datasets/{job['request']['datasets'][0]}/rows")
    assert stored["messages"][2] == {k: chat[2][k] for k in ("role", "content", "tool_calls")}
    (row,) = csv.DictReader(api.get(f"/v1/jobs/{job['id']}/results?format=csv").text.splitlines())
    assert (row["watch:peak_field"], row["watch:review"]) == (peak["field"], "False")

    with Client(str(api.base_url)) as client:
        probe = load_probe(client.export("watch", tmp_path / "watch"))
    model, tokenizer = (k.from_pretrained(tiny_folder("llama")) for k in (AutoModel, AutoTokenizer))
    with pytest.warns(UserWarning, match="calls_as_text"):
        local, failed = probe.score(
            model, tokenizer, [chat, " "], per_message=True, explain=True, on_error="report"
        )
    assert_holds([local, live], [live, local], within=1e-4)
    assert failed["error"]["code"] == "text_empty"


@pytest.mark.parametrize(
    ("change", "code", "field"),
    [
        (
            {"content": [{"type": "image_url", "image_url": {"url": "x"}}]},
            "content_unsupported",
            "",
        ),
        ({"content": [{"type": "text", "text": 7}]}, "invalid_request", ".content[0].text"),
        ({"content": [{"type": "text"}]}, "invalid_request", ".content[0]"),
        ({"content": 7}, "invalid_request", ".content"),
        ({"tool_calls": [{"id": "a"}]}, "invalid_request", ".tool_calls[0]"),
        ({"thoughts": "rude"}, "field_unknown", ".thoughts"),
        ({}, "field_missing", ".content"),
    ],
)
def test_a_message_that_cannot_be_read_whole_is_refused(embedded, change, code, field):
    chat = [*conversation(1), {"role": "user", **change}]
    error = error_of(embedded.api.try_score("any", None, conversations=[chat]), 422)
    assert (error["code"], error["field"]) == (code, f"conversations[0][1]{field}")


def test_an_error_can_be_reported_in_place_of_the_one_answer_that_failed(api, probe):
    rows = [
        {"messages": [{"role": "assistant", "content": r.pop("text")}], **r} for r in make_rows(20)
    ]
    output = api.train_probe(rows, roles=["assistant"])
    request = {"probes": [probe, output], "conversations": [conversation(1), conversation(2)]}
    assert error_of(api.post("/v1/score", json=request), 422)["code"] == "no_tokens"
    counted = api.metric("predictions_total", probe=output)
    first, second = ok(api.post("/v1/score", json=request | {"on_error": "report"}))["results"]
    assert first["predictions"][output].keys() == {"probe", "error"}
    assert all("label" in p for p in (first["predictions"][probe], *second["predictions"].values()))
    assert api.metric("predictions_total", probe=output) == counted + 1

    results = ok(api.try_score(probe, ["", "warm", "\x04"], on_error="report"))["results"]
    assert [r.get("error", {}).get("code") for r in results] == ["text_empty", None, "text_empty"]
    assert [len(r["predictions"]) for r in results] == [0, 1, 0]


def test_scores_for_each_message_count_towards_the_replys_size(embedded):
    probe, chats = embedded.api.train_probe(), [[{"role": "user", "content": "a"}] * 9000] * 3
    reply = embedded.api.try_score(probe, None, conversations=chats, per_message=True)
    assert error_of(reply, 422)["code"] == "reply_too_large"


def test_a_threshold_can_be_stated(api, probe):
    job = api.calibrate(probe, threshold=1, review_threshold=0.5, positive_label="apple")
    found = api.predict(job["result"]["probe"], [row["text"] for row in make_rows(2)])
    assert [(p["flagged"], p["review"]) for p in found] == [(False, False), (False, True)]


def test_calibration_says_what_it_left_out_and_what_it_doubts(embedded):
    api, rows = embedded.api, make_rows(20)
    probe = api.train_probe(rows)
    rows += [{"text": "menu", "label": "other"}, {"text": "\x04"}, {"text": " warm" * 200}]
    job = api.calibrate(probe, rows, target_fpr=0.01, positive_label="apple")
    assert (job["result"]["threshold"]["num_negatives"], job["result"]["recall"]["value"]) == (
        11,
        1,
    )
    doubts = {"too_few_negatives", "training_overlap", "truncated"}
    assert codes(job) == {"unknown_labels", "row_errors", *doubts}

    flags_apple, only_apples = job["result"]["probe"], api.upload(make_rows(4, ["apple"]))
    for request, code in [
        ({"probe": probe, "threshold": 0.5}, "positive_label_required"),
        ({"threshold": 0.5, "positive_label": "zebra"}, "positive_label_differs"),
        ({"threshold": 0.5, "target_fpr": 0.1}, "invalid_request"),
        ({"dataset": only_apples}, "invalid_request"),
        ({"dataset": only_apples, "target_fpr": 0.1, "review_fpr": 0.1}, "invalid_request"),
    ]:
        reply = api.post("/v1/jobs/calibrate", json={"probe": flags_apple, **request})
        assert error_of(reply, 422)["code"] == code
    request = {"probe": flags_apple, "dataset": only_apples, "target_fpr": 0.1}
    failed = api.job(ok(api.post("/v1/jobs/calibrate", json=request), 202)["id"], wait=60)
    assert failed["error"]["code"] == "no_negatives"


def test_a_monitor_needs_a_class_to_flag(embedded):
    for request, code in [
        ({}, "positive_label_required"),
        ({"task": "regression"}, "task_unsupported"),
    ]:
        rows = [row | {"label": 2 + at % 2} for at, row in enumerate(make_rows(20))]
        reply = embedded.api.submit(rows, purpose="monitor", target_fpr=None, **request)
        assert error_of(reply, 422)["code"] == code
    reply = embedded.api.submit(purpose="monitor")
    assert error_of(reply, 422)["advice"] == [{"option": "positive_label"}]


def test_jobs_and_predict_take_overflow_too(embedded):
    api, text = embedded.api, " warm" * 130 + " cold rude" * 400
    probe, dataset = api.train_probe(), api.upload([{"text": text}])
    for overflow, label in ((None, "zebra"), ("window", "apple")):
        request = {"probes": [probe], "datasets": [dataset], "overflow": overflow}
        job = api.finished(ok(api.post("/v1/jobs/score", json=request), 202)["id"])
        (row,) = api.all_of(f"/v1/jobs/{job['id']}/results")
        request = {"inputs": text, "parameters": {"overflow": overflow}}
        ((likeliest, _),) = ok(api.post(f"/v1/probes/{probe}/predict", json=request))
        assert row["predictions"][probe]["label"] == likeliest["label"] == label


def test_roles_keep_a_system_prompt_out_of_a_score_by_every_route(api, trained, tmp_path):
    probe, users = trained["result"]["best_probe"], {"roles": ["user"]}
    prompt = conversation(1, bad_at=0)[0] | {"role": "system"}
    chats = [[prompt, *conversation(2, seed=seed)] for seed in range(1, 6)]

    def score(name, **options):
        body = {"probes": [name], "conversations": chats, **options}
        return [r["predictions"][name] for r in ok(api.post("/v1/score", json=body))["results"]]

    def chances(predictions):
        return pytest.approx([one["probabilities"]["bad"] for one in predictions], abs=1e-4)

    assert {(one["flagged"], one["peak"]["message"]) for one in score(probe)} == {(True, 0)}
    assert {one["peak"]["message"] for one in score(probe, **users)} == {1}
    expected = [one["probabilities"]["bad"] for one in score(probe, **users)]

    with Client(str(api.base_url), progress=False) as client:
        results = client.score([probe], chats, **users)
        assert chances(result["predictions"][probe] for result in results) == expected
        job = client.score_datasets([probe], [client.upload(chats)["id"]], **users)
        assert chances(row["predictions"][probe] for row in client.results(job["id"])) == expected
        local = load_probe(client.export(probe, tmp_path / "probe"))
    model, tokenizer = (k.from_pretrained(local.card["model"]) for k in (AutoModel, AutoTokenizer))
    assert chances(local.score(model, tokenizer, chats, **users)) == expected

    traffic = [{"messages": chat} for chat in chats]
    copy = api.calibrate(probe, traffic, target_fpr=0.2, **users)["result"]
    assert copy["threshold"]["value"] <= max(expected) + 1e-4
    assert ok(api.get(f"/v1/probes/{copy['probe']}"))["roles"] == ["user"]
    assert chances(score(copy["probe"])) == expected


def test_a_calibration_says_what_its_options_undo_or_leave_untried(api, trained):
    options = {"target_fpr": 0.2, "overflow": "keep_end", "roles": ["user"]}
    job = api.calibrate(trained["result"]["best_probe"], monitor_rows(9, seed=3), **options)
    assert codes(job) >= {"score_can_fall", "roles_unused"}


def test_a_reply_never_lowers_the_score_of_a_short_first_turn(api, trained):
    probe = trained["result"]["best_probe"]
    firsts = [[{"role": "user", "content": f"so {word}"}] for word in WORDS["apple"]]
    chats = firsts + [[*first, *conversation(2)[1:]] for first in firsts]
    body = {"probes": [probe], "conversations": chats, "per_message": True}
    found = [r["predictions"][probe] for r in ok(api.post("/v1/score", json=body))["results"]]
    for alone, answered in zip(found, found[len(firsts) :], strict=False):
        for later in (answered, answered["messages"][0]):
            assert later["probabilities"]["bad"] >= alone["probabilities"]["bad"] - 1e-4
