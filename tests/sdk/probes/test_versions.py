"""A probe file's version follows from what it holds."""

import pytest
from safetensors import safe_open

from probeserve.probes import file
from probeserve.probes.forms.base import Form
from probeserve.probes.versions import NEWEST, lowest_version
from tests.stored.test_releases import HERE

FIRST, SECOND = (sorted((HERE / name / "probes").iterdir()) for name in ("0.1.0", "0.2.0"))
CARD = file.read(FIRST[0]).card
BY_RATE = {"value": 0.9, "label": "zebra", "target_fpr": 0.1, "num_negatives": 30}


def stated_version(path):
    with safe_open(path, "numpy") as opened:
        return int(opened.metadata()["format_version"])


def test_a_released_file_keeps_its_version_when_it_is_exported_again(tmp_path):
    for path in FIRST + SECOND:
        (again := tmp_path / "again").write_bytes(file.write(file.read(path)))
        assert stated_version(again) == stated_version(path)
    assert {stated_version(path) for path in SECOND} == {1, 2}


@pytest.mark.parametrize(
    ("changes", "version"),
    [
        ({"threshold": BY_RATE | {"fpr_interval": [0, 0.2], "review_value": None}}, 1),
        ({"overflow": "keep_end"}, 2),
        ({"purpose": "monitor"}, 2),
        ({"threshold": BY_RATE | {"target_fpr": None}}, 2),
        ({"threshold": BY_RATE | {"review_value": 0.5}}, 2),
        ({"threshold": BY_RATE | {"a_later_field": 1}}, NEWEST),
        ({"spec": {"method": "mean", "a_later_option": 1}}, NEWEST),
        ({"task": "a_later_task"}, NEWEST),
    ],
)
def test_what_an_older_release_would_drop_or_refuse_raises_the_version(changes, version):
    assert lowest_version(CARD | changes, ["mean.weight"]) == version


@pytest.mark.parametrize("name", ["damping.limit", "blend.0.a_later_form.weight"])
def test_tensors_that_no_release_has_listed_need_the_newest_version(name):
    assert lowest_version(CARD, ["mean.weight", name]) == NEWEST


def test_only_the_forms_of_this_release_need_its_version():
    newest = {name for name in Form.by_name if lowest_version(CARD, [f"{name}.bias"]) == 3}
    assert newest == {"bounded_attention", "padded_rolling"} | {
        f"token_{kind}" for kind in ("linear", "quadratic", "network", "context")
    }
