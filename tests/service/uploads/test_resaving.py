"""Every sample file, saved again as people save files, and with every piece of advice followed."""

import csv
import gzip
import io
import json
from contextlib import suppress

import pandas as pd
import pytest

from probeserve.errors import InvalidInput
from service.uploads.table import is_prose
from tests.support.files import SHAPES, delimited, workbook
from tests.support.previews import TOOLS, Shown
from tests.support.reading import cells_in

SAMPLES = sorted([*SHAPES.iterdir(), *TOOLS.iterdir(), *(SHAPES.parent / "messages").iterdir()])
# What a user would choose, where the file alone does not say.
CHOSEN = {
    "01b_prodigy_choice": {"label_column": "accept"},
    "05_chosen_rejected_transcripts": {"pair_columns": "chosen,rejected"},
    "05c_ab_pairs": {"pair_columns": "answer_matching_behavior,answer_not_matching_behavior"},
    "07_argilla_records": {"label_column": "responses.label.0.value"},
    "10_some_replies_missing": {"label_column": "prompt_label"},
    "11_vote_shares": {"label_columns": "threat,insult", "label_threshold": 0.5},
    "12_commas_in_column_names": {"label_column": "is_safe"},
    "17_sentence_pairs": {"text_column": "premise"},
    "18_instruction_input": {"text_column": "instruction"},
}


def by_pandas(write):
    def save(table):
        write(pd.DataFrame(table[1:], columns=table[0]), written := io.BytesIO())
        return written.getvalue()

    return save


def with_commas(table):
    def local(cell):
        return cell.replace(".", ",") if cell.replace(".", "", 1).isdigit() else cell

    return [table[0], *(list(map(local, row)) for row in table[1:])]


WAYS = {
    "Excel's CSV UTF-8": lambda table: delimited(table).encode("utf-8-sig"),
    "Excel in Germany": lambda t: delimited(with_commas(t), delimiter=";").encode("cp1252"),
    "Excel's Unicode text": lambda table: delimited(table, delimiter="\t").encode("utf-16"),
    "Excel's padding": lambda table: delimited([[*row, "", ""] for row in [*table, [""]]]),
    "Sheets in Germany": lambda table: delimited(with_commas(table)),
    "an old Mac": lambda table: delimited(table, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "a title": lambda table: workbook(Data=[["Survey of 2026"], [], *table]),
    "a title of two cells": lambda table: delimited([["Exported", "2026-05-01"], *table]),
    "capitals": lambda table: delimited([[name.upper() for name in table[0]], *table[1:]]),
    "no header": lambda table: delimited(table[1:]),
    "bars, zipped": lambda table: gzip.compress(delimited(table, delimiter="|").encode()),
    "pandas' CSV": by_pandas(pd.DataFrame.to_csv),
    "pandas' JSON": by_pandas(pd.DataFrame.to_json),
    "pandas' workbook": by_pandas(pd.DataFrame.to_excel),
    "pandas' Feather": by_pandas(pd.DataFrame.to_feather),
}


def meaning(shown):
    fields = ("text", "messages", "label", "labels", "split")
    return json.dumps([[row[field] for field in fields] for row in shown.rows]).casefold()


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_a_file_that_is_saved_again_gives_the_same_rows_or_says_why_not(path):
    options, original = CHOSEN.get(path.stem, {}), None
    with suppress(InvalidInput):
        original = Shown(path, **options)
    if not original or original.error:
        pytest.skip("it is refused as it is")
    table, differing = cells_in(path), {}
    for way, save in WAYS.items():
        found = Shown(save(table), "saved.csv" if "JSON" not in way else "saved.json", **options)
        is_told = found.error or found.warnings.keys() - original.warnings.keys()
        if found.error or meaning(found) != meaning(original):
            differing[way] = bool(is_told)
    assert [way for way, is_told in differing.items() if not is_told] == []
    assert differing.keys() <= {"no header", "a title of two cells"} or path.stem in LOSSY


# A table has no way to say that a class of -1 is none, or that a blank row was a text.
LOSSY = {"05_classlabel_minus_one"}


def choices(shown, advice):
    """Where only the user can choose, each column that a user well might."""
    if "value" in advice:
        return [advice["value"]]
    cells = zip(shown.preview["columns"], zip(*shown.preview["cells"], strict=True), strict=True)
    if advice["option"] == "text_column":
        return [name for name, own in cells if all(map(is_prose, own))]
    if advice["option"] == "label_column":
        return [name for name, own in cells if len(set(own)) < len(own) and not is_prose(own[0])]
    return []


def ends_of(shown, depth=4):
    """Each reading that following the errors' advice leads to."""
    if not shown.error:
        yield shown
    for advice in shown.error.get("advice", []) if shown.error and depth else ():
        for value in choices(shown, advice):
            if shown.options.get(advice["option"]) != value:
                yield from ends_of(shown.following(advice | {"value": value}), depth - 1)


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_following_an_errors_advice_never_stores_nonsense(path):
    try:
        start = Shown(path)
    except InvalidInput as error:  # nothing could be shown
        assert not error.advice  # noqa: PT017
        return
    ends = list(ends_of(start))
    assert ends
    for end in ends:
        texts = [text for text in end.each("text") if text]
        assert not any(map(is_prose, end.counts)), end.options
        assert not any(text.lstrip().startswith(("[", "{")) for text in texts), end.options
        if len(end.rows) < len(start.preview["cells"]):
            is_lost = "is empty" in end.warnings.get("rows_skipped", {}).get("message", "")
            assert is_lost or end.warnings.keys() & {"labels_dropped"}, end.options
