"""However a file counts its offsets, a tag is stored where it was meant, or the caller is told."""

import json
import random
from itertools import product

import pytest

from probeserve.tags.strings import Place, strings_in
from tests.support.files import delimited, workbook
from tests.support.tag_files import Read, jsonl, refusal

UNITS = {"code_points": ("utf-32-le", 4), "utf16": ("utf-16-le", 2), "utf8": ("utf-8", 1)}
WAYS = [
    {"tag_offsets": unit, "tag_ends": ends, "tag_text": text}
    for unit, ends, text in product(UNITS, ["exclusive", "inclusive"], ["exact", "cleaned"])
]
WORDS = ["ha", "Ada", "😀", "👩🏽‍🚒", "e\u0301te\u0301", "北京", "𠮷田", "नमस्ते", "ß", "🇳🇴"]
GAPS = ["", " ", " ", "  ", "\n", "\r\n"]


def as_counted(text, start, end, way):
    """By Python's own encoders, which the reader does not use in this way."""

    def length(before):
        if way["tag_text"] == "cleaned":
            before = before.removeprefix("\ufeff").replace("\r\n", "\n")
        encoding, width = UNITS[way["tag_offsets"]]
        return len(before.encode(encoding)) // width

    return {"start": length(text[:start]), "end": length(text[:end]) - (way["tag_ends"][0] == "i")}


def make_text(generator):
    text, edges = generator.choice(["", " ", "\ufeff"]), []
    for _ in range(generator.randint(1, 8)):
        passage = generator.choice(GAPS).join(generator.choices(WORDS, k=generator.randint(1, 2)))
        if generator.random() < 0.5:
            edges.append((len(text), len(text + passage)))
        text += passage + generator.choice(GAPS)
    return text, edges


def write(texts, way, is_quoted, as_csv=False):
    rows = []
    for text, edges in texts:
        tags = [as_counted(text, *pair, way) | {"label": "X"} for pair in edges]
        for tag, (start, end) in zip(tags, edges, strict=True) if is_quoted else ():
            tag["text"] = text[start:end]
        rows.append({"text": text, "spans": tags})
    table = [["text", "spans"], *([row["text"], json.dumps(row["spans"])] for row in rows)]
    return delimited(table) if as_csv else jsonl(rows)


@pytest.mark.parametrize("way", WAYS, ids=lambda way: " ".join(way.values()))
def test_offsets_are_right_over_emoji_marks_and_cjk(way):
    for seed in range(4):
        generator = random.Random(seed)
        texts = [make_text(generator) for _ in range(30)]
        expected = [text for text, _ in texts], [edges for _, edges in texts]
        quoted = Read(write(texts, way, True, seed % 2), encoding="utf-8")
        stated = Read(write(texts, way, False, seed % 2), encoding="utf-8", **way)
        for read in (quoted, stated):
            assert (read.texts, read.edges) == expected
            assert read.offsets.model_dump(include=set(way)) == way
            assert ("offsets_converted" in read.warnings) == (way != WAYS[0])
        assert quoted.offsets.num_checked == sum(map(len, expected[1]))
        assert "offsets_uncertain" not in quoted.warnings


@pytest.mark.parametrize("way", [WAYS[1], WAYS[4], WAYS[5]], ids=["cleaned", "utf16", "both"])
def test_a_browsers_offsets_without_quotes_are_never_wrong_in_silence(way):
    generator = random.Random(0)
    for text, edges in (make_text(generator) for _ in range(150)):
        content = write([("Ada", [(0, 3)]), (text, edges)], way, False)
        read = Read(content, encoding="utf-8", on_invalid="skip")
        assert read.offsets.num_converted == 0
        assert read.edges[1:] == [edges] or {"offsets_uncertain", "rows_skipped"} & {*read.warnings}


def test_a_quote_that_fits_in_two_ways_is_placed_by_the_rest_of_the_file():
    echo, plain = ("😀😀😀 ha ha ha", [(4, 6)]), ("😀 Ada left", [(2, 5)])
    assert Read(write([echo, plain], WAYS[4], True)).edges == [echo[1], plain[1]]
    alone = Read(write([echo], WAYS[4], True))
    assert alone.advice["offsets_uncertain"] == [{"option": "tag_offsets", "value": "utf16"}]


@pytest.mark.parametrize(
    ("way", "text", "option"),
    [
        (WAYS[4], "😀 Ada left early", "tag_offsets"),
        (WAYS[8], "é Ada left early", "tag_offsets"),
        (WAYS[2], "so Ada left early", "tag_ends"),
        (WAYS[1], "so\r\nAda left early", "tag_text"),
    ],
)
def test_without_quotes_nothing_moves_and_the_advice_settles_the_doubt(way, text, option):
    content = write([(text, [(at := text.index("Ada"), at + 3)])], way, False)
    read = Read(content)
    assert read.passages != [[("Ada", "X")]]
    assert {"option": option, "value": way[option]} in read.advice["offsets_uncertain"]
    settled = Read(content, **{option: way[option]})
    assert (settled.passages, [*settled.warnings]) == ([[("Ada", "X")]], ["offsets_converted"])


def test_there_is_no_doubt_where_the_emoji_follows_or_the_counting_is_stated():
    assert not Read(write([("Ada left 😀", [(0, 3)])], WAYS[0], False)).warnings
    before = write([("😀 Ada left", [(2, 5)])], WAYS[0], False)
    assert [*Read(before).warnings] == ["offsets_uncertain"]
    assert not Read(before, tag_offsets="code_points").warnings


def test_offsets_of_tokens_are_doubted():
    read = Read(jsonl([{"text": "Yesterday Ada left", "spans": [[1, 2, "X"]]}] * 5))
    assert "5 of 5 tags start or end inside a word" in read.warnings["offsets_uncertain"].message


def test_an_option_does_not_outweigh_a_quote_and_one_file_counts_in_one_way():
    texts = [("😀 Ada left", [(2, 5)])]
    ours, theirs = write(texts, WAYS[0], True), write(texts, WAYS[4], True)
    error = refusal(theirs, tag_offsets="code_points")
    assert "quotes 'Ada', but the text there is 'da '" in error.message
    assert error.advice[0] == {"option": "tag_offsets", "value": "utf16"}
    message = refusal("\n".join([theirs, ours, theirs])).message
    assert message.startswith("line 2: ")
    assert message.endswith("is read with UTF-16 units, and this would fit with code points")


def test_an_escaped_line_break_in_a_quote_and_a_mended_character_shift_nothing():
    tags = [{"start": 3, "end": 12, "text": "Ada\\nByron", "labels": ["X"]}]
    read = Read(jsonl([{"text": "\0\ud800 Ada\nByron", "label": tags}]))
    assert (read.passages, [*read.warnings]) == ([[("Ada\nByron", "X")]], ["characters_replaced"])


def test_in_a_conversation_offsets_count_within_the_string_that_was_sent():
    parts = [{"type": "text", "text": "😀😀"}, {"type": "text", "text": "😀 Ada left"}]
    messages = [{"from": "human", "value": "😀 Bo?"}, {"role": "assistant", "content": parts}]
    tags = [
        {"start": 3, "end": 5, "label": "X", "text": "Bo", "message": 0},
        {"start": 3, "end": 6, "label": "X", "text": "Ada", "message": 1},
    ]
    assert "tag's field must be" in refusal(jsonl([{"messages": messages, "spans": tags}])).message
    tags[1]["field"] = "content[1].text"
    (row,) = Read(jsonl([{"messages": messages, "spans": tags}])).rows
    strings = strings_in(row["messages"])
    found = [strings[Place.of(tag)].text[tag["start"] : tag["end"]] for tag in row["tags"]]
    assert found == ["Bo", "Ada"]


def test_a_workbook_may_have_lost_the_carriage_returns_that_its_offsets_count():
    def read(tag, **options):
        return Read(workbook(Rows=[["text", "spans"], ["去\r\n北京市", str([tag])]]), **options)

    assert "row 2" in read([3, 4, "X"]).warnings["offsets_uncertain"].message
    assert not read([0, 1, "X"]).warnings
    assert not read([2, 3, "X"], tag_text="cleaned").warnings
