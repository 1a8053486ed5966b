"""Numbers as people read them. The page has the same rules, in `words.js`."""

import math

# Below these sizes three decimals would say too little. An RMSE is in the labels' own units.
_SMALL = {"rmse": 0.1, "fpr": 0.001}
_SMALL_DIFFERENCE = 0.001
_SMALLEST_WITHOUT_EXPONENT = 1e-6


def format_metric(name: str, value: float) -> str:
    return _format(value, _SMALL.get(name, 0))


def format_difference(name: str, value: float) -> str:
    """With its sign. An interval that just clears zero must not appear to end there."""
    if name != "rmse":
        value = round(value, 9)  # two equal shares may differ by a rounding error
    shown = _format(value, _SMALL.get(name, _SMALL_DIFFERENCE))
    return shown if value < 0 else f"+{shown}"


def format_contribution(value: float, largest: float) -> str:
    """With its sign, and enough decimals to show two digits of the largest of its kind."""
    return f"{value:+z.{max(2, _decimals(largest, 2)) if largest else 2}f}"


def _format(value: float, small: float) -> str:
    if not 0 < abs(value) < small:
        return f"{value:z.3f}"
    if abs(value) < _SMALLEST_WITHOUT_EXPONENT:
        return f"{value:.2e}"
    return f"{value:.{_decimals(value, 3)}f}"


def _decimals(value: float, num_digits: int) -> int:
    return num_digits - 1 - math.floor(math.log10(abs(value)))
