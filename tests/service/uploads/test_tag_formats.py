"""Tags, in the layouts that annotation tools save. The texts are model-written."""

import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from probeserve.errors import InvalidInput
from tests.support.files import delimited, parquet, workbook
from tests.support.tag_files import Read, jsonl, refusal

TEXTS = ["Ada Byron met Bo in Oslo .", "It rained ."]
TRIPLES = [[[0, 9, "PER"], [14, 16, "PER"], [20, 24, "LOC"]], []]
PASSAGES = [[("Ada Byron", "PER"), ("Bo", "PER"), ("Oslo", "LOC")], []]
TOKENS = [text.split() for text in TEXTS]
BIO = [["B-PER", "I-PER", "O", "B-PER", "O", "B-LOC", "O"], ["O"] * 3]
NAMES = ["O", "B-PER", "I-PER", "B-LOC"]
NUMBERS = [list(map(NAMES.index, own)) for own in BIO]


def objects(start="start", end="end", label="label", **more):
    return [[{start: s, end: e, label: name, **more} for s, e, name in own] for own in TRIPLES]


def rows(texts=TEXTS, text="text", **columns):
    cells = zip(texts, *columns.values(), strict=True)
    return [dict(zip([text, *columns], own, strict=True)) for own in cells]


def table(write, **columns):
    lines = [list(row.values()) for row in rows(**columns)]
    return [["text", *columns], *([text, *map(write, rest)] for text, *rest in lines)]


def regions(at):
    text = TEXTS[at]
    return [{"start": s, "end": e, "text": text[s:e], "labels": [n]} for s, e, n in TRIPLES[at]]


def annotation(values, *others, **more):
    place = {"from_name": "label", "to_name": "text", "type": "labels", "origin": "manual"}
    result = [{"value": value, "id": "k7", **place} for value in values]
    return {"id": 1, "completed_by": 1, "result": [*result, *others], "was_cancelled": False} | more


def task(text, *annotations):
    counts = {"total_annotations": len(annotations), "cancelled_annotations": 0, "project": 1}
    return {"annotations": annotations, "predictions": [], "data": {"text": text}, **counts}


def flat(at, **more):
    """Label Studio's JSON-MIN has no key for an annotation that marks nothing."""
    marked = {"ner": regions(at)} if regions(at) else {}
    about = {"annotator": 1, "annotation_id": at + 1, "created_at": "2026-01-05T10:00:00Z"}
    return {"text": TEXTS[at], "id": at + 1, **marked, **about, "lead_time": 4.5} | more


def prodigy(at, answer="accept"):
    tokens = [{"text": TOKENS[at][0], "start": 0, "end": len(TOKENS[at][0]), "id": 0, "ws": True}]
    marked = {"spans": objects(token_start=0, token_end=0)[at]} if TRIPLES[at] else {}
    return {"text": TEXTS[at], "_input_hash": at, "tokens": tokens, **marked, "answer": answer}


def conll(line, tags=BIO, opening=""):
    sentences = (zip(*pair, strict=True) for pair in zip(TOKENS, tags, strict=True))
    written = ("".join(line.format(*one, n=n) for n, one in enumerate(own, 1)) for own in sentences)
    return opening + "\n".join(written)


def hugging_face(objects, **features):
    described = {"huggingface": json.dumps({"info": {"features": features}})}
    written = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(objects).replace_schema_metadata(described), written)
    return written.getvalue()


def classes(names):
    return {"names": names, "_type": "ClassLabel"}


BY_NUMBER = [[tag | {"label": int(tag["label"] == "LOC")} for tag in own] for own in objects()]
DOCCANO = objects("start_offset", "end_offset", id=4)
STUDIO_CSV = [["annotation_id", "annotator", "id", "label", "text"]]
STUDIO_CSV += [[1, 1, 1, json.dumps(regions(0)), TEXTS[0]], [2, 1, 2, "", TEXTS[1]]]
FILES = {
    "ours": jsonl(rows(tags=objects())),
    "spans, in JSON": json.dumps(rows(spans=objects(), source=["a", "b"])),
    "other names": jsonl(rows(entities=objects("begin", "endOffset", "entity_type"))),
    "an unusual column": jsonl(rows(privacy_mask=objects())),
    "gzip": gzip.compress(json.dumps([flat(0), flat(1)]).encode()),
    "Parquet": parquet(rows(spans=objects())),
    "JSON in CSV": delimited(table(json.dumps, spans=objects())),
    "tuples in CSV": delimited(table(lambda own: repr([*map(tuple, own)]), entities=TRIPLES)),
    "JSON in XLSX": workbook(Rows=table(json.dumps, spans=[regions(0), []])),
    "spaCy's pairs": json.dumps([[row.pop("text"), row] for row in rows(entities=TRIPLES)]),
    "spaCy's to_json": jsonl(rows(ents=objects(), tokens=objects(label="tag"))),
    "Prodigy": jsonl([prodigy(0), prodigy(1)]),
    "doccano": jsonl(rows(id=[1, 2], label=TRIPLES, Comments=[[], []])),
    "doccano, older": jsonl(rows(labels=TRIPLES)),
    "doccano, relations": jsonl(rows(id=[1, 2], entities=DOCCANO, relations=[[], []])),
    "Label Studio": json.dumps([task(TEXTS[at], annotation(regions(at))) for at in (0, 1)]),
    "Label Studio, JSON-MIN": json.dumps([flat(0), flat(1)]),
    "Label Studio, CSV": delimited(STUDIO_CSV),
    "tokens beside a text": jsonl(rows(tokens=TOKENS, ner_tags=BIO)),
    "ClassLabel in objects": hugging_face(
        rows(spans=BY_NUMBER), spans=[{"label": classes(["PER", "LOC"])}]
    ),
}
TOKEN_FILES = {
    "strings": jsonl(rows(TOKENS, "tokens", pos_tags=NUMBERS, ner_tags=BIO)),
    "words and labels": jsonl(rows(TOKENS, "words", labels=BIO)),
    "in CSV": delimited([["tokens", "ner_tags"], *zip(TOKENS, BIO, strict=True)]),
    "ClassLabel": hugging_face(
        rows(TOKENS, "tokens", ner_tags=NUMBERS),
        ner_tags={"feature": classes(NAMES), "_type": "Sequence"},
    ),
    "CoNLL-2003": conll("{} NNP B-NP {}\n", opening="-DOCSTART- -X- -X- O\n\n"),
    "Label Studio's CoNLL": conll("{} -X- _ {}\n", opening="-DOCSTART- -X- O\n"),
    "tabs, CRLF and a BOM": conll("{}\t{}\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "numbered, with a comment": conll("{n}\t{}\t{}\n", opening="# sent_id = 1\n"),
}


@pytest.mark.parametrize("name", FILES)
def test_each_tools_file_gives_the_same_tags_and_no_warning(name):
    read = Read(FILES[name])
    assert (read.texts, read.passages, read.warnings) == (TEXTS, PASSAGES, {})
    assert [row["label"] or row["labels"] for row in read.rows] == [None, None]


@pytest.mark.parametrize("name", TOKEN_FILES)
def test_tokens_are_joined_and_can_be_read_without_their_tags(name):
    read = Read(TOKEN_FILES[name])
    assert (read.texts, read.passages, [*read.warnings]) == (TEXTS, PASSAGES, ["tokens_joined"])
    if name != "in CSV":
        bare = Read(TOKEN_FILES[name], labelled=False)
        assert (bare.texts, [row["tags"] for row in bare.rows]) == (TEXTS, [None, None])


@pytest.mark.parametrize(
    "tags",
    [
        "B-X I-X B-X B-Y O B-X",
        "I-X I-X B-X I-Y O I-X",
        "B-X E-X S-X S-Y O S-X",
        "B-X L-X U-X U-Y O U-X",
        "I-X E-X I-X I-Y O I-X",
    ],
    ids=["BIO", "IOB1", "BIOES", "BILOU", "IOE"],
)
def test_every_scheme_keeps_neighbours_apart(tags):
    read = Read("".join(f"{a} {b}\n" for a, b in zip("#bcdef", tags.split(), strict=True)))
    assert read.passages == [[("# b", "X"), ("c", "X"), ("d", "Y"), ("f", "X")]]


def test_tokens_keep_their_texts_spacing_and_chinese_gets_none():
    row = {"text": " Bo's  cat", "tokens": ["Bo", "'s", " ", "cat"], "ner_tags": [*"XOOY"]}
    read = Read(jsonl([row]))
    assert (read.texts, read.passages) == ([row["text"]], [[("Bo", "X"), ("cat", "Y")]])
    assert "do not spell out" in refusal(jsonl([row] * 50 + [row | {"text": "Al"}])).message
    read = Read("去 O\n北 B-LOC\n京 I-LOC\n。 O\nOK O\n")
    assert (read.texts, read.passages) == (["去北京。 OK"], [[("北京", "LOC")]])


def test_numbers_need_names():
    content = jsonl(rows(TOKENS, "tokens", ner_tags=NUMBERS))
    error = refusal(content)
    assert ("are numbers" in error.message, error.advice[0]) == (True, {"option": "tag_names"})
    assert Read(content, tag_names=",".join(NAMES)).passages == PASSAGES
    assert "token 5 has the number 3" in refusal(content, tag_names="O,B-PER,I-PER").message


def test_another_column_of_conll_can_be_chosen_and_a_short_line_is_named():
    content = TOKEN_FILES["CoNLL-2003"]
    assert Read(content, tags_column="2").passages[1] == [(word, "NP") for word in TOKENS[1]]
    broken = content.replace("rained NNP", "rained")
    assert refusal(broken).message == "line 12: it has 3 columns, not 4"
    assert Read(broken, on_invalid="skip").passages == PASSAGES[:1]


@pytest.mark.parametrize(
    ("filename", "content"),
    [
        ("a.txt", "plan B\ntype O\nvitamin B\ngroup O\n"),
        ("a.txt", "plan B\n\ntype O\n\nvitamin B\n\ngroup O\n"),
        ("a.bio", "Ada wrote programs.\nBo paints boats.\n"),
        ("a.bio", "text,label\nwarm day,a\ncold day,b\n"),
    ],
)
def test_lines_that_only_resemble_conll_stay_rows(filename, content):
    expected = [line.split(",")[0] for line in content.splitlines() if line and line[:4] != "text"]
    assert Read(content, filename=filename).texts == expected


@pytest.mark.parametrize("label", ["B", "I-support"])
def test_sentences_whose_labels_look_like_tags_do_not_become_one_text(label):
    content = f"you are kind\t{label}\ngo away\tO\n" * 2
    assert refusal(content).code == "column_required"


def test_conll_may_have_bare_tags():
    assert Read("Ada B\nleft O\n\nso O\n").passages == [[("Ada", "entity")], []]
    assert Read("Ada PER\nleft O\n", filename="a.conll").passages == [[("Ada", "PER")]]


def test_a_lone_object_is_one_row_only_if_its_list_is_named_for_tags():
    parts = [{"start": s, "end": e, "text": TEXTS[0][s:e], "label": n} for s, e, n in TRIPLES[0]]
    assert Read(json.dumps({"text": TEXTS[0], "spans": parts})).passages == PASSAGES[:1]
    for name, options in [("segments", {}), ("spans", {"label_column": "label"})]:
        read = Read(json.dumps({"text": TEXTS[0], name: parts}), **options)
        assert [(row["text"], row["label"]) for row in read.rows] == PASSAGES[0]
    named = Read(json.dumps({"text": TEXTS[0], "mine": parts}), tags_column="mine")
    assert named.passages == PASSAGES[:1]


def test_offsets_that_count_tokens_are_not_read_as_characters():
    both = [tag | {"start": 0, "end": 1} for tag in objects("start_char", "end_char")[0]]
    assert Read(jsonl(rows(ents=[both, []]))).passages == PASSAGES
    row = {"tokens": TOKENS[0], "entities": [[0, 2, "PER"]]}
    for content in (jsonl([row] * 2), delimited([[*row], [*row.values()]])):
        assert "offsets must count characters" in refusal(content).message


def test_label_studios_predictions_are_read_only_by_name():
    guessed = {"predictions": [annotation(regions(0))]}
    content = json.dumps([task(TEXTS[0], annotation([])) | guessed])
    assert refusal(content).code == "layout_unsupported"
    assert Read(content, tags_column="predictions").passages == PASSAGES[:1]


def test_label_studio_keeps_one_annotation_of_each_task_and_says_what_it_left():
    relation = {"from_id": "k7", "to_id": "k8", "type": "relation", "direction": "right"}
    whole, cancelled = regions(0), annotation([], was_cancelled=True)
    tasks = [
        task(TEXTS[0], cancelled, annotation(whole, relation)),
        task(TEXTS[0], annotation(whole[:1]), annotation(whole, ground_truth=True)),
        task(TEXTS[1], cancelled),
        task(TEXTS[1]),
    ]
    read = Read(json.dumps(tasks))
    assert read.passages == [PASSAGES[0]] * 2
    assert {code: one.message.split(": ")[-1] for code, one in read.warnings.items()} == {
        "relations_ignored": "item 1",
        "annotations_ignored": "item 2",
        "rows_unannotated": "item 3, item 4",
    }
    assert len(Read(json.dumps(tasks), labelled=False).rows) == 4


@pytest.mark.parametrize(
    "items",
    [
        [flat(0), flat(0, annotator=2, ner=[]), flat(1, annotation_id=None)],
        [prodigy(0), prodigy(0), prodigy(1, "reject")],
    ],
    ids=["Label Studio", "Prodigy"],
)
def test_a_row_for_each_annotation_becomes_one_for_each_text(items):
    read = Read(jsonl(items))
    assert read.passages == PASSAGES[:1]
    assert read.warnings.keys() == {"annotations_ignored", "rows_unannotated"}


def test_doccanos_relations_are_reported():
    relations = [[{"id": 0, "from_id": 4, "to_id": 4, "type": "met"}], []]
    assert [*Read(jsonl(rows(entities=DOCCANO, relations=relations))).warnings] == [
        "relations_ignored"
    ]


def test_a_file_with_labels_is_read_as_it_was_until_its_tags_are_asked_for():
    content = jsonl(rows(label=["a", "b"], spans=objects()))
    read = Read(content)
    assert [(row["label"], row["tags"]) for row in read.rows] == [("a", None), ("b", None)]
    assert read.advice["tags_unread"] == [{"option": "tags_column", "value": "spans"}]
    both = Read(content, tags_column="spans")
    assert (both.passages, [row["label"] for row in both.rows]) == (PASSAGES, ["a", "b"])
    alone = Read(content, tags_column="spans", labelled=False)
    assert (alone.passages, alone.rows[0]["label"]) == (PASSAGES, None)
    assert not Read(content, labelled=False).warnings


def test_a_column_of_keywords_is_no_column_of_tags():
    keywords = [["news", "people"], []]
    assert not Read(jsonl(rows(label=["a", "b"], tags=keywords))).warnings
    assert [row["labels"] for row in Read(jsonl(rows(tags=keywords))).rows] == keywords


def test_tags_are_found_after_many_rows_that_have_none():
    tagged, plain = rows(spans=[regions(0), []])
    for content in (jsonl([plain] * 300 + [tagged]), parquet([plain] * 300 + [tagged])):
        assert Read(content).passages == [[]] * 300 + PASSAGES[:1]


def test_of_two_columns_of_tags_one_must_be_chosen():
    content = jsonl(rows(spans=objects(), entities=objects()))
    assert refusal(content).advice == [{"option": "tags_column"}]
    assert Read(content, tags_column="entities").passages == PASSAGES


@pytest.mark.parametrize(
    ("tags", "told"),
    [
        ([[0, 9, "A"], [4, 13, "B"]], "'A' at 0 to 9 and 'B' at 4 to 13 overlap"),
        ([[20, 40, "A"]], "at 20 to 40, is not a passage within its text's 26 characters"),
        ([[-3, 2, "A"]], "is not a passage"),
        ([[3, 4, "A"]], "only spaces"),
        ([[0, 3, "A", "Eve"]], "quotes 'Eve', but the text there is 'Ada'; no way of counting"),
        ([[0.5, 3, "A"]], "a whole number as its start"),
        ([{"start": 0, "end": 3}], "must be an object with a start, an end and a label"),
        ([{"start": 0, "end": 3, "labels": ["A", "B"]}], "only one tag"),
        ([{"start": 0, "end": 3, "label": "A", "message": 0}], "has no message"),
        ("Ada", "must be a list"),
        (None, "the tags are blank"),
    ],
)
def test_a_bad_tag_is_named_by_its_line_or_skipped_aloud(tags, told):
    content = jsonl([*rows(spans=objects()), {"text": TEXTS[0], "spans": tags}])
    message = refusal(content).message
    assert (message.startswith("line 3: "), told in message) == (True, True), message
    read = Read(content, on_invalid="skip")
    assert (read.passages, [*read.warnings]) == (PASSAGES, ["rows_skipped"])


def test_overlapping_tags_of_one_label_are_merged_only_if_asked():
    tags = [[4, 13, "A"], [0, 9, "A"], [4, 9, "A"], [14, 16, "A"], [16, 19, "A"]]
    content = jsonl(rows(spans=[tags, []]))
    error = refusal(content)
    assert error.message.startswith("line 1: the tags 'A' at 0 to 9 and")
    assert error.advice[0] == {"option": "tag_overlaps", "value": "merge"}
    read = Read(content, tag_overlaps="merge")
    assert (read.edges[0], [*read.warnings]) == ([(0, 13), (14, 16), (16, 19)], ["tags_merged"])
    tags[0][2] = "B"
    assert "overlap" in refusal(jsonl(rows(spans=[tags, []])), tag_overlaps="merge").message


def test_the_labels_of_tags_are_bounded():
    with pytest.raises(InvalidInput, match="over 1000 labels"):
        Read(jsonl({"text": "a", "tags": [[0, 1, f"n{at}"]]} for at in range(1001)))
