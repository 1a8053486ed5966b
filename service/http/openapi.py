"""What /openapi.json holds beyond the routes' signatures: the key, and examples."""

import json
from pathlib import Path
from typing import Any

from fastapi import FastAPI

from service.http.access import PUBLIC

_EXAMPLES = Path(__file__).with_name("examples.json")


def describe(app: FastAPI) -> None:
    schema = app.openapi()
    examples = json.loads(_EXAMPLES.read_text(encoding="utf-8"))
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            if not PUBLIC.fullmatch(path):
                operation["security"] = [{"key": []}, {}]  # a deployment may have no keys
            _add_examples(operation, examples)


def _add_examples(operation: dict[str, Any], examples: dict[str, Any]) -> None:
    for parameter in operation.get("parameters", []):
        if parameter["in"] == "path":
            parameter["example"] = examples["parameters"][parameter["name"]]
    for content in operation.get("requestBody", {}).get("content", {}).values():
        content["example"] = examples["requests"][operation["operationId"]]
    for status, response in operation["responses"].items():
        for content in list(response.get("content", {}).values())[:1]:
            name = operation["operationId"] if status.startswith("2") else status
            if name in examples["replies"]:
                content["example"] = examples["replies"][name]
            elif name.startswith("list_"):
                item = examples["replies"][examples["items"][name]]
                content["example"] = {"data": [item], "next": None}
            elif name in examples["same_as"]:
                content["example"] = examples["replies"][examples["same_as"][name]]
