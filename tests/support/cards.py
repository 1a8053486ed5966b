"""Cards for the tests that need no weights."""

import json
from pathlib import Path

from schemas.probes import ProbeCard

_EXAMPLES = json.loads((Path(__file__).parents[2] / "service/http/examples.json").read_bytes())


def make_card(**changes):
    """Its classes are "negative" and "positive", and it has no threshold."""
    return ProbeCard(**_EXAMPLES["replies"]["get_probe"] | changes)
