"""Windows that overlap, as a tagging probe's do."""

from hypothesis import given
from hypothesis import strategies as st

from probeserve.tokens.encoding import Encoder, Margins, TokenHandling
from tests.support.models import byte_tokenizer

ENCODER = Encoder(byte_tokenizer())


@given(st.integers(1, 90), st.integers(1, 24), st.integers(0, 9), st.integers(0, 9))
def test_each_token_is_pooled_once_and_read_in_its_context(count, limit, before, after):
    text = "".join(chr(0x4E00 + at) for at in range(count))
    handling = TokenHandling(limit, "window", margins=Margins(before, after))
    encoded, tokens = ENCODER.encode_with_tokens(text, handling)
    ids, done = [token.id for token in tokens], 0
    assert tokens == ENCODER.encode_with_tokens(text, TokenHandling(9999))[1]
    for window in encoded.windows:
        assert list(window.pooled) == list(window.body)
        first, stop = window.body.start - 1, window.body.stop - 1  # without the start token
        read = list(window.ids[1:])
        assert len(read) <= limit
        assert read == ids[done - first :][: len(read)]
        assert first == min(before, limit // 4, done)
        done += len(window.pooled)
        assert len(read) - stop == min(after, limit // 4, len(ids) - done)
    assert done == len(ids) == encoded.num_tokens


def test_a_text_that_fits_is_read_as_any_probe_reads_it():
    size = ENCODER.encode("warm kind lunch", TokenHandling(99)).num_tokens
    plain = TokenHandling(size, "window")
    encodings = (
        ENCODER.encode("warm kind lunch", one)
        for one in (plain, plain._replace(margins=Margins(8, 8)))
    )
    assert next(encodings) == next(encodings)
