import pytest

from benchmarks.simulated_logs import Setting, summarise


def test_figures_from_a_log_of_mostly_flagged_texts_are_for_all_the_checks():
    summary = summarise(Setting(4000, 0.15, 0.1, 120, num_given=30), runs=20)
    assert min(figure.coverage for figure in summary.values()) >= 0.85
    for name in ("prevalence", "guard's precision", "guard's fpr"):
        assert summary[name].estimate == pytest.approx(summary[name].truth, rel=0.2)
