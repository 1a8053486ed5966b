"""Training probes that tag, through the API."""

from tests.support.tags import make_tagged_rows, passages


def test_a_tagger_marks_the_words_of_new_texts(api, tagger):
    rows = make_tagged_rows(30, seed=5)
    found = api.predict(tagger, [row["text"] for row in rows])
    for row, one in zip(rows, found, strict=True):
        assert passages(row["text"], one["tags"]) == passages(row["text"], row["tags"])
        assert one["labels"] == sorted({tag["label"] for tag in row["tags"]})
        assert one["flagged"] == bool(row["tags"])
