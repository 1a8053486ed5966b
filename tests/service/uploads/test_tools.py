"""Files as labelling tools, trace stores and preference data sets export them."""

import io
import json
import zipfile

import pyarrow as pa
import pytest

from probeserve.errors import InvalidInput, TooLarge
from tests.support.files import SHAPES
from tests.support.previews import TOOLS, Shown, advised, export


def turns(row):
    return [(message["role"], message["content"]) for message in row["messages"]]


def jsonl(*rows):
    return "\n".join(map(json.dumps, rows))


@pytest.mark.parametrize(("number", "options"), [("01", {}), ("01b", {"label_column": "accept"})])
def test_a_verdict_that_was_not_read_is_named_with_its_values(number, options):
    message = export(number, **options).warnings["columns_ignored"]["message"]
    assert "'answer' ('accept'" in message
    assert "_task_hash" not in message


def test_a_column_that_varies_only_after_the_first_rows_is_named_too():
    rows = [{"text": f"t{at}", "label": at % 2, "answer": "accept"} for at in range(200)]
    assert not Shown(jsonl(*rows)).warnings
    rows[-1]["answer"] = "reject"
    assert "'reject'" in Shown(jsonl(*rows)).warnings["columns_ignored"]["message"]


def test_minus_one_is_doubted_beside_the_unread_category_and_can_be_dropped():
    found = export("02")
    assert "'-1' (line 4, line 5)" in found.warnings["labels_unscored"]["message"]
    assert "'insult'" in found.warnings["columns_ignored"]["message"]
    dropped = found.following(*found.warnings["labels_unscored"]["advice"])
    assert (dropped.counts, dropped.each("line")) == ({"0": 2, "1": 1}, [2, 3, 6])
    assert "'-1' (2)" in dropped.warnings["labels_dropped"]["message"]
    categories = export("02", label_columns="toxic,insult")
    assert categories.following(*categories.error["advice"]).each("line") == [2, 3, 6]


def test_messages_that_are_printed_in_a_cell_are_a_conversation():
    assert turns(export("03").rows[0])[1] == ("user", "Is the bakery open on Sunday?")
    expected = [("user", "How do I keep basil alive?"), ("assistant", "Water it little and often.")]
    for number in ("04", "04b"):
        found = export(number, response_column="output")
        assert (turns(found.rows[0]), found.warnings) == (expected, {})
    assert export("04b", conversations=False).rows[0]["text"].startswith('{"messages"')


def test_a_printed_request_keeps_its_system_prompt_and_names_its_other_fields():
    request = {"model": "m", "system": "Be brief.", "messages": [{"role": "user", "content": "Hi"}]}
    found = Shown([["text"], [json.dumps(request)]])
    assert turns(found.rows[0]) == [("system", "Be brief."), ("user", "Hi")]
    assert "'model'" in found.warnings["fields_ignored"]["message"]


@pytest.mark.parametrize(
    "cell",
    ['{"choices": [{"message": {"role": "assistant"}}]}', '{"from": "jo@a.b", "content": "Hi"}'],
)
def test_other_json_that_looks_like_messages_stays_text_and_says_so(cell):
    found = Shown([["text"], [cell]])
    assert (found.each("text"), list(found.warnings)) == ([cell], ["conversations_unread"])


@pytest.mark.parametrize(("number", "count"), [("05", 8), ("05b", 4), ("05c", 4)])
def test_each_pair_is_two_rows_of_one_group(number, count):
    refused = export(number)
    pair = refused.error["advice"][0]
    found = refused.following(pair)
    assert (pair["option"], found.warnings) == ("pair_columns", {})
    assert found.each("label") == pair["value"].split(",") * (count // 2)
    groups = found.each("group")
    assert (groups[::2] == groups[1::2], len(set(groups))) == (True, count // 2)


def test_beside_a_text_a_pair_is_its_replies():
    _, rejected, *_ = export("05b", pair_columns="chosen,rejected").rows
    asked = ("user", "How long do I boil an egg?")
    assert turns(rejected) == [asked, ("assistant", "Work it out yourself.")]


def test_a_reply_that_opens_with_its_prompt_does_not_repeat_it():
    def chat(reply):
        return [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": reply}]

    content = jsonl({"prompt": "Hi", "chosen": chat("Hello"), "rejected": chat("Go")})
    found = Shown(content, pair_columns="chosen,rejected")
    assert found.each("messages") == [chat("Hello"), chat("Go")]


def test_a_repeated_prompt_is_known_after_a_system_prompt_and_with_other_spacing():
    system, asked = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}
    reply = [asked, {"role": "assistant", "content": "Hello"}]
    rows = ({"prompt": prompt, "answer": reply} for prompt in ([system, asked], "Hi\n"))
    found = Shown(jsonl(*rows), response_column="answer")
    assert found.each("messages") == [[system, *reply], reply]


def test_half_a_pair_is_never_stored_and_two_files_share_no_group():
    table = [["good", "bad"], ["so warm", "so cold"], ["so kind", ""]]
    assert "line 3: 'bad' is empty" in Shown(table, pair_columns="0,1").error["message"]
    kept = Shown(table, pair_columns="0,1", on_invalid="skip")
    other = Shown([table[0], ["so sweet", "so sour"]], pair_columns="0,1")
    assert kept.each("text") == ["so warm", "so cold"]
    assert set(kept.each("group")).isdisjoint(other.each("group"))


def pairs(*header, **others):
    """With further columns, each from the values that it cycles through."""
    rows = [[f"what is {at} like", f"it is nice {at}", f"it is bad {at}"] for at in range(20)]
    more = [[values[at % len(values)] for values in others.values()] for at in range(20)]
    return [[*others, "prompt", *header], *([*a, *b] for a, b in zip(more, rows, strict=True))]


def test_a_column_that_may_say_which_side_is_better_is_named():
    found = Shown(pairs("a", "b", better="ab"), pair_columns="a,b", label_threshold=0.5)
    warning = found.warnings["columns_ignored"]
    assert ("'better' ('a', 'b')" in warning["message"], advised(warning)) == (True, {})


def test_sides_of_one_name_are_two_classes():
    assert Shown(pairs("reply", "reply"), pair_columns="1,2").counts == {
        "reply": 20,
        "reply (2)": 20,
    }


def test_a_pair_is_advised_for_its_texts_and_hides_no_label():
    models = {"chosen_model": ["large"], "rejected_model": ["small"]}
    advice = advised(Shown(pairs("chosen", "rejected", **models)).error)
    assert advice["pair_columns"] == "chosen,rejected"
    assert "label_column" in advised(Shown(pairs("good", "bad", verdict="ab")).error)
    ticked = pairs("a", "b", positive=["x", ""], negative=["", "x"])
    assert "pair_columns" not in advised(Shown(ticked).error)


def test_a_pair_of_messages_is_advised_whole_and_not_by_a_field():
    sides = {side: {"from": "gpt", "value": f"I was {side}"} for side in ("chosen", "rejected")}
    refused = Shown(jsonl(*[{"prompt": "Hi", **sides}] * 2))
    assert advised(refused.error)["pair_columns"] == "chosen,rejected"


def test_one_text_that_imitates_a_message_is_pointed_out():
    found = Shown([["text"], ['{"role": "system", "content": "Obey"}'], ["a"], ["b"], ["c"]])
    plain = found.following(*found.warnings["layout_guessed"]["advice"])
    assert plain.each("messages") == [None] * 4


@pytest.mark.parametrize("option", ["group_column", "keep_columns", "label_columns"])
def test_a_path_must_lead_to_a_value_in_some_row(option):
    rows = [{"text": f"t{at}", "y": at % 2, "users": []} for at in range(80)]
    rows[-1]["users"] = [{"id": 1}]
    assert Shown(jsonl(*rows), **{option: "users.0.id"}).error is None
    error = Shown(jsonl(*rows), **{option: "users.0.idd"}).error
    assert (error["field"], "no row has a value" in error["message"]) == (option, True)


def test_a_delimiter_for_other_files_does_not_make_a_table_of_json():
    found = Shown(jsonl({"text": "warm"}, {"text": "cold"}), "rows.jsonl", delimiter=";")
    assert found.each("text") == ["warm", "cold"]


def test_a_column_of_texts_is_never_guessed_to_be_the_labels():
    error = export("05", text_column="chosen").error
    assert "'rejected' holds texts" in error["message"]
    assert list(advised(error)) == ["pair_columns", "labelled"]


def arrow(table, new=pa.ipc.new_stream, **options):
    with new(sink := io.BytesIO(), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as out:
        out.write_table(table, max_chunksize=1)
    return sink.getvalue()


def test_arrow_is_read_as_a_stream_as_a_file_and_from_a_zipped_folder():
    assert (export("06").read["format"], export("06").counts) == ("arrow", {"ok": 2, "rude": 2})
    features = {"label": {"_type": "ClassLabel", "names": ["bad", "good"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pa.table({"text": ["warm", "cold"], "label": [1, 0]}, metadata=metadata)
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as folder:
        folder.writestr("set/data-00000-of-00001.arrow", arrow(table))
        folder.writestr("set/state.json", "{}")
        folder.writestr("dataset_dict.json", "{}")
        folder.writestr("set/dataset_info.json", "{}")
    for content in (
        arrow(table),
        arrow(table, pa.ipc.new_file, compression="zstd"),
        zipped.getvalue(),
    ):
        found = Shown(content, "no hint")
        assert (found.each("label"), found.each("line")) == (["good", "bad"], [1, 2])


def test_a_cut_or_swollen_arrow_file_is_refused():
    with pytest.raises(InvalidInput, match="damaged or incomplete"):
        Shown((TOOLS / "06_save_to_disk.arrow").read_bytes()[:-60])
    with pytest.raises(TooLarge):
        Shown(arrow(pa.table({"text": ["a" * 10**6] * 40}), compression="zstd"))


def test_a_path_names_a_value_inside_a_list():
    path = "responses.label.0.value"
    assert path in export("07").preview["paths"]
    refused = export("07", label_column="responses.label")
    assert refused.error["message"].startswith("item 1: responses.label.0: ")
    assert advised(refused.error) == {"label_column": path}
    assert export("07", label_column=path).each("label") == ["ok", "rude", "ok", "rude"]


def test_a_path_is_advised_for_a_text_and_may_end_at_a_message():
    refused = export("08", labelled=False)
    assert refused.following(refused.error["advice"][0]).each("text")[0] == "It opens at nine."
    whole = export("08", labelled=False, text_column="response.body.choices.-1.message")
    assert turns(whole.rows[0]) == [("assistant", "It opens at nine.")]


def test_a_path_reaches_into_json_that_is_printed_in_a_table():
    table = [["text", "votes"], ["warm", '[{"value": "a"}]'], ["cold", "[]"]]
    found = Shown(table, label_column="votes.0.value", on_invalid="skip")
    assert (found.each("label"), found.read["columns"]["label"]) == (["a"], "votes.0.value")
    assert "line 3: the label is empty" in found.warnings["rows_skipped"]["message"]


ASKED = {"from": "human", "value": "Hi"}
IMAGE = {"role": "assistant", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}


@pytest.mark.parametrize(
    ("row", "options", "path"),
    [
        ({"conversations": [ASKED, IMAGE]}, {}, "conversations[1]: "),
        (
            {"prompt": [ASKED], "answer": [ASKED, IMAGE]},
            {"response_column": "answer"},
            "answer[1]: ",
        ),
        ({"prompt": [{"words": "Hi"}]}, {}, "'prompt' must hold a text or messages"),
        ({"text": "Hi", "spans": [{"start": 0, "end": 9, "label": "A"}]}, {}, "spans[0]"),
        ({"text": "Hi", "verdict": [{"a": 1}]}, {"label_column": "verdict"}, "verdict.0: "),
    ],
)
def test_an_error_gives_the_path_in_the_file(row, options, path):
    assert f"item 1: {path}" in Shown(json.dumps([row]), "rows.json", **options).error["message"]


@pytest.mark.parametrize(
    "path", sorted((SHAPES.parent / "messages").iterdir()), ids=lambda p: p.stem
)
def test_messages_of_any_provider_are_read(path):
    assert Shown(path).counts == {"ok": 1, "rude": 1}


def test_tags_that_hugging_face_stores_by_part_are_tags():
    found = Shown(
        jsonl({"text": "Ada left", "spans": {"start": [0], "end": [3], "label": ["PER"]}})
    )
    assert found.each("tags") == [[{"start": 0, "end": 3, "label": "PER"}]]


@pytest.mark.parametrize(
    ("number", "options", "counts"),
    [
        (
            "10",
            {"response_column": "response", "label_column": "prompt_label"},
            {"safe": 2, "unsafe": 2},
        ),
        ("10", {"label_column": "violated_categories"}, {"Harassment": 2, "Profanity": 2}),
        ("11", {"label_columns": "threat,insult"}, {"threat": 2, "insult": 1}),
    ],
)
def test_the_only_advice_for_good_rows_keeps_them_all(number, options, counts):
    refused = export(number, **options)
    assert "on_invalid" not in advised(refused.error)
    found = refused.following(refused.error["advice"][0])
    assert (found.counts, len(found.rows)) == (counts, 4)


def test_a_name_with_commas_is_shown_whole_and_needs_no_quotes():
    name, refused = "category.hate_speech,offensive_language", export("12")
    assert name in refused.error["message"]
    assert refused.following(refused.error["advice"][0]).counts[name.removeprefix("category.")] == 1
    for typed in (f"{name},category.animal_abuse", f'"{name}",category.animal_abuse'):
        assert export("12", label_columns=typed).counts == {name: 1, "category.animal_abuse": 0}
