"""A scoring result with the masked copies of its text."""

import json
from typing import Any

from probeserve.tags.masking import Masker
from schemas.scoring import TextResult


def written_with_masks(result: TextResult, sent: str | list[Any]) -> str:
    written = result.model_dump(mode="json", exclude_none=True)
    if tagging := [one for one in written["predictions"].values() if "tags" in one]:
        masker, earlier = Masker(sent), written.get("warnings", [])
        for prediction in tagging:
            prediction |= masker.as_field(prediction["tags"])
        tags = (tag for prediction in tagging for tag in prediction["tags"])
        if warnings := list(masker.warnings(tags, (notice["code"] for notice in earlier))):
            written["warnings"] = earlier + warnings
    # A copy keeps any half of a surrogate pair, which pydantic cannot write. JSON has an escape.
    text = json.dumps(written, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace").decode()
