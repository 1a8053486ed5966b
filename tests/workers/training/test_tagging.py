"""Whole tagging jobs."""

import random

import pytest

from probeserve.tokens.encoding import Encoder
from schemas.specs import TokenLinearSpec, TokenNetworkSpec
from store import datasets
from tests.support.tags import PLAIN, make_tagged_rows, passages, tagged
from workers.fitting.tags import descent
from workers.hosting.lease import Lease
from workers.training import tag_rounds

NETWORK = TokenNetworkSpec(units=16)


@pytest.fixture
def train(worker, monkeypatch):
    def train(rows, spec=NETWORK, epochs=12, **request):
        monkeypatch.setattr(descent, "_MAX_EPOCHS", epochs)
        request = {"task": "tagging", "specs": [spec], "layers": [0, 1], **request}
        job = worker.train(None, rows, **request)
        assert job.status == "succeeded", job.error
        return job

    return train


def figure(evaluation, metric="exact_f1"):
    return evaluation.metrics[metric].value


def codes(job):
    return {warning.code for warning in job.warnings}


def found_in(worker, job, rows):
    _, results = worker.score(job.result.best_probe, rows)
    return [one["predictions"][job.result.best_probe]["tags"] for one in results]


def before_lunch(count, seed, length=8):
    """A word is tagged if "lunch" comes next, which a causal model has not seen yet."""
    generator, rows = random.Random(seed), []
    for _ in range(count):
        words = ["the", *generator.choices(PLAIN, k=length)]
        starts = [len(" ".join(words[:at])) + 1 for at in range(len(words))]
        ahead = (at for at in range(1, length) if words[at + 1] == "lunch")
        tags = [{"start": starts[at], "end": starts[at + 1] - 1, "label": "X"} for at in ahead]
        rows.append({"text": " ".join(words), "tags": tags})
    return rows


def test_looking_ahead_works_across_the_edges_of_windows(train, worker):
    job = train(before_lunch(200, seed=0), max_tokens=16, epochs=25)
    assert job.result.recommendation.finding == "found"
    (long,) = before_lunch(1, seed=1, length=300)
    (found,) = found_in(worker, job, [long])
    assert [(tag["start"], tag["end"]) for tag in found] == [
        (tag["start"], tag["end"]) for tag in long["tags"]
    ]
    alone = TokenNetworkSpec(units=16, lookahead=0, context=False)
    blind = train(before_lunch(200, seed=0), alone, epochs=3)
    assert figure(blind.result.probes[0].test) < 0.5


def test_neighbours_of_one_label_are_joined_or_kept_apart_as_in_training(train, worker):
    """A tag goes on over "kind", and each "warm" begins another."""
    generator, rows = random.Random(0), []
    for _ in range(100):
        text, tags = "the", []
        for passage in generator.choices(["warm", "warm kind", "warm kind kind", *PLAIN], k=6):
            text += f" {passage}"
            if passage not in PLAIN:
                tags.append({"start": len(text) - len(passage), "end": len(text), "label": "X"})
        rows.append({"text": text, "tags": tags})
    text = "the menu warm kind warm warm kind kind lunch"
    (found,) = found_in(worker, train(rows), [{"text": text}])
    assert passages(text, found) == [("warm kind", "X"), ("warm", "X"), ("warm kind kind", "X")]


def test_of_probes_that_find_the_same_characters_the_one_with_right_labels_is_chosen(worker):
    """The label of "warm" depends on the next word, which only the network sees."""
    generator, rows = random.Random(0), []
    for _ in range(100):
        after = generator.choice(PLAIN[:2])
        tags = [{"start": 4, "end": 8, "label": after}]
        rows.append(
            {"text": f"the warm {after} {' '.join(generator.choices(PLAIN, k=5))}", "tags": tags}
        )
    job = worker.train(None, rows, task="tagging", specs=[TokenLinearSpec(), NETWORK], layers=[0])
    linear, network = job.result.probes
    assert figure(linear.validation, "char_f1_by_text") == 1
    assert job.result.best_probe == network.id


def test_conversations_are_tagged_in_their_roles_and_unread_tags_are_reported(train, worker):
    rows = []
    for asked, said in zip(make_tagged_rows(seed=1), make_tagged_rows(seed=2), strict=True):
        messages = [{"role": "user", "content": asked["text"]}]
        messages.append({"role": "assistant", "content": said["text"]})
        tags = [
            tag | {"message": at} for at, one in enumerate((asked, said)) for tag in one["tags"]
        ]
        rows.append({"messages": messages, "tags": tags})
    job = train(rows, roles=["assistant"])
    assert "tags_not_pooled" in codes(job)
    assert 0.35 < figure(job.result.probes[0].test, "char_recall") < 0.65
    (found,) = found_in(worker, job, rows[1:2])
    expected = [tag for tag in rows[1]["tags"] if tag["message"] == 1]
    assert [{key: tag[key] for key in expected[0]} for tag in found] == expected


@pytest.mark.parametrize("folder", ["bert"], indirect=True)
def test_an_encoder_has_margins_on_both_sides_and_scores_as_it_was_tested(train, worker):
    rows = make_tagged_rows(20, length=300)
    job = train(rows, max_tokens=64, epochs=20)
    (probe,) = job.result.probes
    assert worker.stored(probe.id).card["margins"] == [32, 32]
    assert figure(probe.test) > 0.9
    assert_scores_as_tested(worker, job, rows)


def test_a_lead_in_is_read_in_scoring_as_it_was_in_training(train, worker, monkeypatch):
    rows = make_tagged_rows(40)
    with monkeypatch.context() as patched:
        patched.setattr(Encoder, "needs_lead_in", True)
        job = train(rows)
    assert worker.stored(job.result.best_probe).card["lead_in"]
    assert_scores_as_tested(worker, job, rows)


def assert_scores_as_tested(worker, job, rows):
    (probe,) = job.result.probes
    tested = [one for one in worker.rows_of(job) if one["split"] == "test"]
    again = found_in(worker, job, [rows[one["index"]] for one in tested])
    for one, tags in zip(tested, again, strict=True):
        expected = one["predictions"][probe.id]["tags"]
        assert tags == [tag | {"score": pytest.approx(tag["score"], abs=1e-4)} for tag in expected]


def test_neither_test_rows_nor_memory_change_the_probe(train, worker, monkeypatch):
    def trained(test):
        job = train(make_tagged_rows(30) + [row | {"split": "test"} for row in test], epochs=2)
        stored = worker.stored(job.result.best_probe)
        return stored.weights, stored.card["tag_threshold"]

    first = trained(make_tagged_rows(9, seed=1))
    monkeypatch.setattr(tag_rounds, "_room_for_tokens", lambda job: 10_000)
    assert trained([row | {"tags": []} for row in make_tagged_rows(9, seed=2)]) == first


def test_random_tags_find_nothing_and_validation_rows_were_not_learned(train):
    generator = random.Random(0)
    rows = [tagged(["the", *generator.choices(PLAIN, k=8)]) for _ in range(160)]
    for row in rows:
        words = row["text"].split()
        at = generator.randrange(1, len(words))
        start = len(" ".join(words[:at])) + 1
        row["tags"] = [{"start": start, "end": start + len(words[at]), "label": "X"}]
    job = train(rows, TokenNetworkSpec(units=64), layers=[2, 4])
    # Leaving out "the" and the spaces beats tagging everything, but a word list does that too.
    assert job.result.recommendation.finding in ("nothing", "surface")
    assert figure(job.result.probes[0].validation) < 0.25


def test_a_stated_recall_controls_seeds_and_marked_rows(train):
    rows = make_tagged_rows(60)
    rows[:15] = [row | {"split": "validation"} for row in rows[:15]]
    request = {"target_recall": 0.99, "controls": ["learning_curve"], "num_seeds": 2}
    job = train(rows, epochs=1, **request)
    (probe,) = job.result.probes
    assert (probe.validation.num_rows, probe.tag_threshold.target_recall) == (15, 0.99)
    assert figure(probe.validation, "char_recall") >= 0.99
    assert probe.test.metrics["exact_f1"].seed_std > 0
    assert "too_few_tags" in codes(job)
    assert job.result.controls
    assert {one.name: figure(one.test) for one in job.result.baselines} == {
        "every_word": 0,
        "word_list": 1,
    }


def test_shifted_offsets_are_noticed(train):
    rows = make_tagged_rows(20)
    for row in rows:
        row["tags"] = [t | {"start": t["start"] - 2, "end": t["end"] - 2} for t in row["tags"]]
    assert "tags_inside_words" in codes(train(rows, epochs=1))


def test_a_job_that_cannot_fit_in_memory_says_so(worker):
    job = worker.train(None, make_tagged_rows(20), memory_mb=1, task="tagging")
    assert job.error.code == "memory_too_small"


def test_a_projects_weights_are_not_claimed_for_tags(train, monkeypatch):
    """A revision can give tags to the rows that a project labelled."""
    read_facts = datasets.read_facts

    def weighed(*arguments):
        return [row._replace(weight=1 + at % 9) for at, row in enumerate(read_facts(*arguments))]

    monkeypatch.setattr(datasets, "read_facts", weighed)
    job = train(make_tagged_rows(30), epochs=1)
    assert "weighted" not in job.result.recommendation.message
    assert codes(job) & {"weights_unused", "chosen_rows"} == {"weights_unused"}


def test_a_search_for_a_recall_tells_its_progress(train, worker, monkeypatch):
    probe, told = train(make_tagged_rows(20), epochs=1).result.best_probe, []
    monkeypatch.setattr(Lease, "report", lambda _, *progress: told.append(progress))
    assert worker.calibrate(probe, make_tagged_rows(3, seed=1), 0.9).status == "succeeded"
    assert told == [*(("scoring", done, 3) for done in range(4)), ("evaluating", 3, 3)]
