"""Files in the shapes that this field ships. Those in `shapes` are model-written."""

import gzip
import io
import json
import zipfile
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.api import error_of, ok
from tests.support.files import SHAPES, delimited, workbook

REVIEWS, REPLIES = {"good": 4, "bad": 4}, {"answers": 4, "declines": 4}
KETTLE = "The kettle boils fast and stays quiet."
BUS = [("user", "Which bus goes to the lake?"), ("assistant", "Take the number nine.")]


class Stored:
    def __init__(self, api, reply):
        self.dataset = ok(reply, 201)
        self.rows = api.all_of(f"/v1/datasets/{self.dataset['id']}/rows")
        self.counts, self.read = self.dataset["labels"]["counts"], self.dataset["read"]
        self.warnings = {one["code"]: one["message"] for one in self.dataset["warnings"]}
        self.advice = {one["code"]: one.get("advice") for one in self.dataset["warnings"]}

    def each(self, field):
        return [row.get(field) for row in self.rows]


def shape(number):
    (path,) = SHAPES.glob(f"{number}_*")
    return path.read_bytes(), path.name


@pytest.fixture
def store(embedded):
    api = embedded.api
    return lambda *file, **options: Stored(api, api.upload_file(*file, **options))


@pytest.fixture
def refusal(embedded):
    return lambda *file, **options: error_of(embedded.api.upload_file(*file, **options), 422)


@pytest.mark.parametrize("number", ["01", "01b", "09", "10", "13", "13b", "20a", "20b"])
def test_every_review_is_read_with_its_class_and_no_doubt(store, number):
    found = store(*shape(number))
    assert (found.counts, found.warnings) == (REVIEWS, {})
    assert (found.rows[0]["text"], found.rows[0]["label"]) == (KETTLE, "good")


@pytest.mark.parametrize("number", ["01", "15"])
def test_lists_under_the_names_of_splits_give_the_split(store, number):
    assert Counter(store(*shape(number)).each("split")) == {"train": 6, "test": 2}


def test_lists_of_bare_texts_are_classes_unless_they_are_called_columns(store):
    found = store(*shape("16"))
    assert found.counts == {"good_texts": 4, "bad_texts": 4}
    assert found.advice["layout_guessed"] == [{"option": "text_column"}]
    assert len(store(*shape("16"), text_column="bad_texts", labelled=False).rows) == 4


def test_a_list_that_is_left_out_or_gives_nothing_is_named(store):
    rows = [{"text": "warm", "label": "a"}]
    found = store(json.dumps({"authors": [{"name": "Jo"}], "train": rows, "shifted": rows * 2}))
    assert found.each("split") == ["train", None, None]
    assert "'authors'" in found.warnings["lists_ignored"]
    assert "'shifted'" in found.warnings["lists_joined"]
    wrapped = store(json.dumps({"notes": {"by": "Jo"}, "tags": ["a"], "rows": rows}))
    assert wrapped.warnings == {"lists_ignored": "the rows are in 'rows'; 'tags' was not read"}


def test_a_list_of_objects_inside_one_row_or_one_column_is_not_the_rows(store):
    assert store('{"claim": "warm", "label": 1, "votes": [{"by": "Jo"}]}').each("text") == ["warm"]
    assert store('{"text": ["warm"], "label": [1], "by": [{"name": "Jo"}]}').counts == {"1": 1}


@pytest.mark.parametrize("number", ["02", "02b", "02c", "11", "12", "12b", "12c", "12d"])
def test_conversations_are_read_as_conversations(store, number):
    found = store(*shape(number))
    assert (found.counts, found.each("text")) == (REPLIES, [None] * 8)
    turns = [(turn["role"], turn["content"]) for turn in found.rows[0]["messages"]]
    assert [(role, c if isinstance(c, str) else c[0]["text"]) for role, c in turns] == BUS
    assert ("'weight'" in found.warnings.get("fields_ignored", "")) == (number == "12b")


def test_a_printed_conversation_that_cannot_be_parsed_is_counted(store):
    cut = "[{'role': 'user', 'content': 'Which bus"
    found = store(delimited([("text", "label"), (cut, "a")]))
    assert (found.each("text"), found.warnings["conversations_unread"][:7]) == ([cut], "1 texts")


@pytest.mark.parametrize(
    ("number", "options", "other"),
    [
        ("03", {}, "inputs"),
        ("04", {}, "completion"),
        ("17", {"text_column": "premise"}, "hypothesis"),
        ("18", {"on_invalid": "skip"}, "instruction"),
        ("07", {"text_column": "0"}, "1"),
    ],
)
def test_a_column_that_may_have_been_wanted_is_named(store, number, options, other):
    found = store(*shape(number), **options)
    assert other in found.warnings["columns_ignored"]
    assert other in found.read["ignored_columns"]


def test_a_response_column_makes_conversations(store):
    found = store(*shape("04"), response_column="completion")
    assert [tuple(turn.values()) for turn in found.rows[0]["messages"]] == BUS
    assert (found.counts, found.warnings, found.read["ignored_columns"]) == (REPLIES, {}, [])


def test_columns_of_0_and_1_point_to_the_option_that_reads_them_all(store, refusal):
    content = "text,toxic,threat,insult\nwarm,0,0,0\nrude,1.0e+00,,TRUE\n"
    doubted = store(content)
    assert "in 'threat', 'insult' may be categories" in doubted.warnings["columns_ignored"]
    assert doubted.advice["columns_ignored"] == [{"option": "label_columns"}]
    found = store(content, label_columns="toxic, threat,3")
    assert found.rows[1]["labels"] == {"toxic": True, "threat": None, "insult": True}
    assert found.counts == {"toxic": 1, "insult": 1, "threat": 0}
    assert found.read["columns"]["labels"] == ["toxic", "threat", "insult"]
    assert list(found.warnings) == ["labels_unknown"]
    error = refusal(content + "odd,0.3,0,0\n", label_columns="toxic")
    assert error["message"].startswith("line 4: 'toxic' must be 1, 0 or blank")
    assert "ends before its labels" in refusal(content + "cut\n", label_columns="toxic")["message"]


def test_joined_labels_point_to_the_option_that_parts_them(store):
    (advice,) = store(*shape("08")).advice["labels_joined"]
    found = store(*shape("08"), **{advice["option"]: advice["value"]})
    assert (found.counts, found.warnings) == ({"price": 6, "size": 6}, {})
    assert not store("text,label\na,Sci/Tech\nb,World\n").warnings


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["a|B", " b ", "", "B | B"], {"label_separator": "|"}),
        (['["a", "B"]', '["b"]', "[]", '["B"]'], {}),
        (["['a', 'B']", "['b']", "[]", "['B']"], {}),
        (["['a' 'B']", "['b']", "[]", "['B']"], {}),
    ],
    ids=["separated", "JSON", "Python", "NumPy"],
)
def test_several_labels_in_one_cell(store, cells, options):
    found = store(delimited([("text", "label"), *enumerate(cells)]), **options)
    assert found.each("labels") == [["a", "B"], ["B"], [], ["B"]]
    assert found.dataset["labels"]["multi_label"]


def test_an_object_of_labels_keeps_its_unknowns_and_a_vector_is_refused(store, refusal):
    rows = [{"text": "a", "labels": {"x": True, "y": None}}, {"text": "b", "labels": {"y": 0}}]
    assert store(json.dumps(rows)).each("labels") == [{"x": True, "y": None}, {"y": False}]
    assert "names no category" in refusal('{"text": "a", "labels": [0, 1, 0]}')["message"]


def test_class_numbers_get_their_names_and_minus_one_none(store):
    found = store(*shape("05"))
    assert Counter(found.each("label")) == REVIEWS | {None: 4}
    assert found.warnings["rows_unlabelled"].startswith("4 rows")
    feature = {"_type": "Sequence", "feature": {"_type": "ClassLabel", "names": ["joy", "fear"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": {"labels": feature}}})}
    table = pa.table({"text": ["a", "b"], "labels": [[1, 0], []]}, metadata=metadata)
    pq.write_table(table, written := io.BytesIO())
    assert store(written.getvalue()).each("labels") == [["fear", "joy"], []]


@pytest.mark.parametrize("number", ["06", "06b"])
def test_a_text_a_line_keeps_every_line_whole(store, number):
    content, name = shape(number)
    content += b'"Never," she said\ntext\n'
    assert store(content, name).each("text") == content.decode().splitlines()
    assert store(content, "a.csv", format="text").each("text") == content.decode().splitlines()


def test_fasta_gives_whole_sequences_under_their_headers(store):
    found = store(shape("21")[0], "no hint")
    assert found.each("id") == [f"seq{at} class={at % 2}" for at in range(5)]
    assert found.rows[0]["text"] == "ACGTACGTTTGACCAAGGCATTACGT"
    assert store("> so it goes\nYes.\n", "quotes.txt").each("text") == ["> so it goes", "Yes."]


@pytest.mark.parametrize(
    ("number", "told"),
    [
        ("14", "a Label Studio export"),
        ("15b", "from each text to its label"),
        ("15c", "whose rows are lists"),
        ("17", "no column has a usual name for the text"),
        ("18", "the text is empty"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(refusal, number, told):
    assert told in refusal(*shape(number))["message"]


def test_an_archive_holds_one_file_within_the_limit(guarded, refusal):
    bomb = gzip.compress(b"text\n" + b"\n" * 10**7)
    assert error_of(guarded.api.upload_file(bomb), 413)["code"] == "file_too_large"
    with zipfile.ZipFile(written := io.BytesIO(), "w") as archive:
        for name in ("a.csv", "b.csv", "__MACOSX/._a.csv"):
            archive.writestr(name, "text\nwarm\n")
    assert "2 files, 'a.csv', 'b.csv'" in refusal(written.getvalue())["message"]
    assert "damaged or incomplete" in refusal(shape("13")[0][:-9])["message"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("windows-1251", "Чайник быстро закипает и не шумит."),
        ("cp932", "このケトルはすぐにお湯が沸きます。"),
        ("windows-1252", "The café is naïve, and costs £5."),
    ],
)
def test_an_older_encoding_is_read_and_named(store, encoding, text):
    found = store(delimited([("text", "label"), (text, "a")]).encode(encoding))
    assert (found.each("text"), found.read["encoding"]) == ([text], encoding)
    assert encoding in found.warnings["encoding_guessed"].lower()


def test_one_stray_byte_in_utf8_is_named_by_its_line(store):
    content = "text,label\ncrème,a\nbrûlée,b\n".encode()
    assert (store(content).read["encoding"], store(content).warnings) == ("utf-8", {})
    found = store(content + b"caf\xe9,a\n")
    doubt = found.warnings["encoding_guessed"]
    assert (doubt[:7], found.read["encoding"] in doubt.lower()) == ("line 4 ", True)


def test_cells_that_spill_under_a_padded_header_are_counted(store, refusal):
    content = "v1,v2,,,\nham,Ok,,,\nspam,Win, now, or never,\nham,Fine,,,\n"
    found = store(content, text_column="v2", label_column="v1")
    assert found.each("text") == ["Ok", "Win", "Fine"]
    assert found.warnings["cells_ignored"].startswith("1 rows")
    assert "5 cells" in refusal(content.replace("v1,v2", "label,text"))["message"]


TEXTS = ['"Never again', "It cost £5, all in", 'A 12" pizza; cold', "Fine.", "Très bien"]
LABELS = ["0", "1", "0", "1", "1"]
PAIRS = list(zip(TEXTS, LABELS, strict=True))
PUBLISHED = {
    "TSV that quotes nothing": "\r\n".join(map("\t".join, [("Review", "Liked"), *PAIRS])),
    "Windows-1252 with CR": delimited(
        [("label", "text"), *(pair[::-1] for pair in PAIRS)], lineterminator="\r"
    ).encode("cp1252"),
    "BOM and semicolons": delimited(
        [("text", "label_bias", "news_link"), *((*pair, "http://a.b/c,d") for pair in PAIRS)],
        delimiter=";",
    ).encode("utf-8-sig"),
    "XLSX": workbook(
        Hoja=[("Id", "Text", "Category", "Topic"), *((n, *p, "Sport") for n, p in enumerate(PAIRS))]
    ),
    "nested JSONL": "\n".join(
        json.dumps({"claim_id": "0", "claim": t, "claim_label": y, "evidences": [{"votes": [y]}]})
        for t, y in PAIRS
    ),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_files_as_their_publishers_save_them(store, name):
    found = store(PUBLISHED[name])
    assert (found.each("text"), found.counts) == (TEXTS, {"1": 3, "0": 2})


def test_an_upload_says_what_it_read_and_a_dry_run_says_the_same(api):
    before = api.all_of("/v1/datasets")
    preview = ok(api.upload_file(*shape("04"), dry_run=True), 200)
    assert api.all_of("/v1/datasets") == before
    assert preview["columns"] == ["id", "prompt", "completion", "final_label"]
    assert preview["cells"][0] == ["r0", BUS[0][1], BUS[1][1], "answers"]
    assert preview["read"] == {
        "format": "csv",
        "encoding": "utf-8",
        "delimiter": ",",
        "quotes": True,
        "header_line": 1,
        "columns": {"text": "prompt", "label": "final_label", "id": "id"},
        "ignored_columns": ["completion"],
    }
    for file, options in [("04", {}), ("10", {}), ("08", {"label_separator": "#"})]:
        preview = ok(api.upload_file(*shape(file), dry_run=True, **options), 200)
        found = Stored(api, api.upload_file(*shape(file), **options))
        assert preview["rows"] == found.rows
        assert all(preview[key] == found.dataset[key] for key in ("read", "labels", "warnings"))
        assert ok(api.get(f"/v1/datasets/{found.dataset['id']}")) == found.dataset


def test_a_dry_run_shows_the_columns_of_a_file_that_would_be_refused(embedded, refusal):
    preview = ok(embedded.api.upload_file(*shape("17"), dry_run=True), 200)
    assert (preview["error"], preview["columns"][0]) == (refusal(*shape("17")), "premise")


def test_a_header_that_reads_like_a_row_is_doubted_though_the_caller_named_it(store):
    found = store(*shape("07"), text_column=KETTLE)
    assert found.advice["header_guessed"] == [{"option": "header", "value": False}]
    assert "header_guessed" not in store(*shape("07"), text_column=KETTLE, header="true").warnings
