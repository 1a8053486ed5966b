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


def test_a_newline_leads_in_a_plain_text_where_the_start_token_opens_turns():
    tokenizer = byte_tokenizer(chat=True)
    assert not Encoder(tokenizer).needs_lead_in
    assert not ENCODER.needs_lead_in  # which has no chat template
    tokenizer.bos_token = "<|turn|>"
    encoder = Encoder(tokenizer, max_positions=12)
    assert encoder.needs_lead_in

    plain = TokenHandling(99, "window")
    led, text = plain._replace(lead_in=True), "warm kind " * 9
    encoded, tokens = encoder.encode_with_tokens(text, led)
    assert tokens == encoder.encode_with_tokens(text, plain)[1]
    assert [one.ids[at] for one in encoded.windows for at in one.pooled] == [t.id for t in tokens]
    for window in encoded.windows:
        assert encoder.decode(list(window.ids[:2])) == "<|turn|>\n"
        assert len(window.ids) <= 12
    roomy, chat = Encoder(tokenizer), [{"role": "user", "content": text}]
    assert roomy.encode(chat, led) == roomy.encode(chat, plain)
