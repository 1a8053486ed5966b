import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from probeserve.errors import ProbeserveError
from schemas.settings import Settings
from service.http.json_limits import check_json
from tests.support.api import error_of, ok

TRICKY = st.text('\\"[]{},1é', max_size=6) | st.just("1" * 40)
VALUES = st.recursive(
    TRICKY | st.integers(0, 10**6),
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3) | st.dictionaries(TRICKY, inner, min_size=1)
    ),
)


def inside(value):
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else []


def depth(value):
    return max((1 + depth(one) for one in inside(value)), default=0)


def count(value):
    return sum(1 + count(one) for one in inside(value))


def refusal(text, size, **limits):
    raw, settings = text.encode(), Settings().model_copy(update={"max_number_digits": 32} | limits)
    try:
        check_json((raw[at : at + size] for at in range(0, len(raw), size)), settings, True)
    except ProbeserveError as error:
        return error.message
    return ""


@given(VALUES.map(lambda value: [value]), st.integers(1, 30))
def test_depth_and_values_are_exact_however_the_bytes_are_cut(value, size):
    text, exact = (
        json.dumps(value),
        {"max_json_depth": depth(value), "max_body_values": count(value)},
    )
    assert not refusal(text, size, **exact)
    for name, limit in exact.items():
        assert name.upper() in refusal(text, size, **exact | {name: limit - 1})


@given(st.integers(1, 50))
def test_a_long_number_is_seen_across_pieces(size):
    assert not refusal(f"[{'7' * 32}, 1e308, true]", size)
    for number in ("7" * 33, "0." + "7" * 33, "1E-" + "9" * 20):
        assert "MAX_NUMBER_DIGITS" in refusal(f'["a", {number}]', size)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32-le"])
def test_a_body_in_another_unicode_encoding_is_read_and_bounded(embedded, encoding):
    def send(name):
        body = '{"rows": [{"text": "Ģ∢"}], "name": %s}' % name  # noqa: UP031
        headers = {"content-type": "application/json; charset=whatever"}
        return embedded.api.post("/v1/datasets", content=body.encode(encoding), headers=headers)

    assert ok(send('"é"'), 201)["name"] == "é"
    assert "MAX_JSON_DEPTH" in error_of(send("[" * 200 + "]" * 200), 422)["message"]
