"""Only `store.aliases.move` writes an alias, its history or its events."""

import ast
import re

import pytest

from tests.test_tables import PACKAGES, ROOT

RECORDS = re.compile(r"\b(Alias|History|AliasEvent)Record\b")
WRITES = re.compile(r"(.*\.)?(insert|update|upsert|delete|merge)")
RAW = re.compile(r"\b(into|update|delete from) (aliases|alias_\w+)\b", re.IGNORECASE)
COLUMNS = {"probe_id", "updated_at"}


def writes(node):
    match node:
        case ast.Call(func=func):
            name, code = ast.unparse(func), ast.unparse(node)
            names_one = RECORDS.search(code) or "aliases." in code
            return bool(RECORDS.fullmatch(name) or (WRITES.fullmatch(name) and names_one))
        case ast.Attribute(attr=attribute, ctx=ast.Store()):
            return attribute in COLUMNS
        case ast.Constant(value=str(text)):
            return bool(RAW.search(text))
    return False


def writers_in(source):
    tops = ast.parse(source).body
    return {getattr(top, "name", "") for top in tops if any(map(writes, ast.walk(top)))}


def test_one_function_writes_aliases():
    found = {
        f"{file.relative_to(ROOT).as_posix()}:{name}"
        for package in PACKAGES
        for file in (ROOT / package).rglob("*.py")
        for name in writers_in(file.read_text())
    }
    assert found == {"store/aliases.py:move"}


@pytest.mark.parametrize(
    "source",
    [
        "session.execute(delete(AliasRecord).filter_by(name=name))",
        "session.execute(sa.update(AliasEventRecord).values(probe=None))",
        "upsert(session, AliasRecord, [], name=name)",
        "session.add(HistoryRecord(alias=name))",
        "session.delete(aliases.get(session, name))",
        "aliases.get(session, name).probe_id = other",
        "session.execute(text('DELETE FROM alias_events'))",
    ],
)
def test_each_way_of_writing_is_seen(source):
    assert writers_in(source)
