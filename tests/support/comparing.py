import pytest


def assert_holds(now, then, where="", within=1e-3):
    """`now` may have more fields."""
    if isinstance(then, dict):
        for name in then:
            assert_holds(now[name], then[name], f"{where}.{name}", within)
    elif isinstance(then, list):
        for at, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where}[{at}]", within)
    else:
        assert now == (pytest.approx(then, abs=within) if isinstance(then, float) else then), where
