from schemas.batches import BatchReply, Work
from schemas.scoring import Prediction, TextResult
from service.http import metrics


def test_probes_that_are_no_longer_used_leave_the_metrics(monkeypatch):
    monkeypatch.setattr(metrics, "_MOST_SERIES", 3)
    kept, work = metrics.Metrics(), Work(num_tokens=1, tokenizer_seconds=0, model_seconds=0)
    for at in range(10):
        names = "live", f"tried{at}"
        predictions = {name: Prediction(probe=name, label="a", flagged=True) for name in names}
        result = TextResult(num_tokens=1, truncated=False, predictions=predictions)
        kept.record_batch("model", BatchReply(outcomes=[result], work=work), [0])
    samples = [sample for family in kept.registry.collect() for sample in family.samples]
    for name in ("probeserve_predictions_total", "probeserve_flagged_total"):
        counts = {one.labels["probe"]: one.value for one in samples if one.name == name}
        assert counts == {"live": 10, "tried8": 1, "tried9": 1}
