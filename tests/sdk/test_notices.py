import pytest

from probeserve import ProbeserveWarning
from probeserve.notices import warn_of


def test_a_warning_gives_its_advice_and_may_gain_fields_in_a_later_release():
    advice = [{"option": "overflow", "value": "window"}, {"option": "max_tokens"}]
    with pytest.warns(ProbeserveWarning, match="cut: it was; set overflow='window' or max_tokens"):
        warn_of([{"code": "cut", "message": "it was", "advice": advice, "later": 1}])
