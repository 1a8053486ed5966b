"""Only each layer's table of heads may ask which head it has, and nothing asks which form."""

import ast
import re
from pathlib import Path
from typing import get_args

import pytest

from planning.heads.base import Rules
from probeserve.probes.forms.base import Form
from probeserve.probes.heads import Head
from probeserve.types import HeadName
from schemas.specs import Spec
from workers.evaluation.heads.base import Predictions

ROOT = Path(__file__).parents[1]
PACKAGES = ["sdk/probeserve", "schemas", "labelling", "broker", "planning", "runtime", "store"]
PACKAGES += ["service", "workers"]
TABLES = {
    "sdk/probeserve/probes/heads/__init__.py",
    "planning/heads/__init__.py",
    "workers/evaluation/heads/__init__.py",
    "service/cli/heads.py",
    "service/web/heads.js",
}
HEADS = set(get_args(HeadName))
METHODS = {spec().method for spec in get_args(get_args(Spec)[0])} | set(Form.by_name)


def kinds_of(base):
    return {name for kind in base.__subclasses__() for name in (kind.__name__, *kinds_of(kind))}


CLASSES = {name for base in (Head, Form, Rules, Predictions) for name in kinds_of(base)}
CLASSES |= {"BlendSpec", "RollingSpec"}
POOLS = {"mean", "last"}  # also the values of `pool` and `reads`


def asks(node):
    match node:
        case ast.Call(func=ast.Name(id="isinstance" | "issubclass"), args=[_, kinds]):
            return bool(CLASSES & set(re.findall(r"\w+", ast.unparse(kinds))))
        case ast.Compare() | ast.MatchValue():
            code = ast.unparse(node)
            words = {one.value for one in ast.walk(node) if isinstance(one, ast.Constant)}
            names = HEADS | (METHODS if "method" in code else METHODS - POOLS)
            return bool(words & names or CLASSES & set(re.findall(r"\w+", code)))
        case ast.If(test=test) | ast.IfExp(test=test):
            return bool(re.fullmatch(r"(not )?[\w.]*head\.labels", ast.unparse(test)))
    return False


def questions_in(source, suffix):
    if suffix == ".py":
        return [node.lineno for node in ast.walk(ast.parse(source)) if asks(node)]
    asking = re.compile(rf"""[=!]== *"({"|".join(HEADS | METHODS)})"|\btask *[=!]==""")
    return [at for at, line in enumerate(source.splitlines(), 1) if asking.search(line)]


def test_nothing_outside_the_tables_asks():
    files = [f for p in PACKAGES for f in (ROOT / p).rglob("*") if f.suffix in (".py", ".js")]
    assert len(files) > 300
    found = [
        f"{name}:{line}"
        for file in files
        if (name := file.relative_to(ROOT).as_posix()) not in TABLES and "/vendor/" not in name
        for line in questions_in(file.read_text(), file.suffix)
    ]
    assert found == []


@pytest.mark.parametrize(
    ("source", "suffix"),
    [
        ("isinstance(plan.head, Categories)", ".py"),
        ("isinstance(form, RollingForm | int)", ".py"),
        ("type(head) is TwoClasses", ".py"),
        ("card.task == 'multi_label'", ".py"),
        ("card['method'] in ('last', 'other')", ".py"),
        ("form.name != 'blend'", ".py"),
        ("match card.task:\n case 'regression': pass", ".py"),
        ("1 if not head.labels else 2", ".py"),
        ('if (card.task !== "regression") {}', ".js"),
    ],
)
def test_each_way_of_asking_is_seen(source, suffix):
    assert questions_in(source, suffix)
