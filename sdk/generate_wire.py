"""Writes probeserve/wire.py from the service's OpenAPI document. `make types` runs it."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from unittest.mock import Mock

from datamodel_code_generator import generate

from service.app import create_app

TARGET = Path(__file__).with_name("probeserve") / "wire.py"

_HEADER = """# Generated from the service's OpenAPI document by `make types`. Do not edit.
# To change a type, change `schemas`, or the adjustments in sdk/generate_wire.py."""
# What the clients take and return. The schemas that these refer to are generated too.
_ROOTS = """*Options Alias AliasEvent Dataset Directions Job CalibratedJob ScoredJob TrainedJob
    Entity LabelScore Moderation Preview ProbeCard RowResult Scores ServedModel Similarity
    TextResult Usage ComparedJob Project ProjectRow RowToLabel CheckReply Decision
    DecisionsDeleted Guard GuardStats"""
# A call's keyword options are its request's fields, less those that the client fills in.
_OPTIONS = {
    "CalibrateOptions": ("CalibrateRequest-Input", "probe dataset"),
    "CompareOptions": ("CompareRequest", "probe against datasets"),
    "DecisionOptions": ("/v1/guards/{name}/decisions", "name limit after"),
    "DirectionOptions": ("/v1/probes/{probe}/directions", "probe format"),
    "EmbedOptions": ("EmbeddingRequest", "input spans encoding_format dimensions user"),
    "GuardOptions": ("GuardUpdate", "rules"),
    "ProjectOptions": ("ProjectCreate", "name"),
    "ProjectRowOptions": ("/v1/projects/{project_id}/rows", "project_id limit after format bom"),
    "ProjectTrainOptions": ("ProjectTrainRequest", ""),
    "ResultOptions": ("/v1/jobs/{job_id}/results", "job_id limit after format bom"),
    "ScoreJobOptions": ("ScoreJobRequest", "probes datasets"),
    "TrainOptions": ("TrainRequest-Input", "dataset datasets"),
    "UploadOptions": ("UploadForm", "file"),
}
# The document calls any field with a default optional and, if that default is None, nullable.
_NEVER_NULL = """Advice.* Explanation.* *Scores.* Peak.* Prediction.* RowResult.* Span.*
    SuspectRow.* TextResult.* WhatWasRead.compression WhatWasRead.sheet Row.labels Row.span
    AliasEvent.job RowToLabel.* ProjectRow.text ProjectRow.messages ProjectRow.span
    ProjectRow.labels CheckReply.error RuleResult.* Decision.text Decision.messages Passage.*
    RuleDecision.passage Tag.* FoundTag.* WrongTag.* Row.tags *.tag_threshold"""
_ALWAYS_SENT = """CalibrateResult.recall CheckedProbe.* Dataset.* FittedProbe.long_validation
    ProbeCard.threshold ProbeCard.imported_from Progress.* Promotion.* ScoreJobResult.* Usage.*
    ServedModel.* TrainResult.* Row.text Row.messages Row.label Row.id Row.split Row.group
    CalibrateResult.promotion CompareResult.* Project.probe_estimate Project.recent_gain
    CheckPoint.* GuardStats.*"""
# Where Python's type is not the document's: JSON gives lists, and callers pass plain dictionaries.
_TYPES = {
    "*.interval": "list[float]",
    "*fpr_interval": "list[float] | None",
    "Baseline.name": "str",
    "Calibrated.usual": "list[float]",
    "CheckReply.id": "str | None",  # the client makes a reply of its own when none comes
    "CheckReply.version": "int | None",
    "DecisionOptions.metadata": "Mapping[str, str | float | bool] | None",
    "DecisionOptions.since": "datetime.datetime | str | None",
    "DecisionOptions.until": "datetime.datetime | str | None",
    "FittedProbe.plots": "dict[str, Any] | None",
    "*Job.request": "dict[str, Any]",
    "Message.content": "str | list[dict[str, Any]] | None",
    "Message.function_call": "dict[str, Any]",
    "Message.tool_calls": "list[dict[str, Any]]",
    "Moderation.category_applied_input_types": "dict[str, list[str]]",
    "ProbeCard.margins": "list[int]",
    "ProbeCard.spec": "dict[str, Any]",
    "ServedModel.workers": "dict[str, int]",
    "*Options.positive_label": "str | float | None",
    "ProjectOptions.examples": "Iterable[Any] | None",
    "ProjectOptions.labels": "Sequence[str | float] | None",
    "*TrainOptions.layers": "Sequence[int] | Literal['all'] | None",
    "*TrainOptions.select_by": "str | None",
    "*TrainOptions.specs": "Sequence[Mapping[str, Any]] | None",
    "UploadOptions.*_column": "str | int | None",
    "UploadOptions.label_columns": "str | Sequence[str | int] | None",
    "UploadOptions.tag_names": "str | Sequence[str] | None",
    "UploadOptions.sheet": "str | int | None",
}
_NULL = {"type": "null"}


def source() -> str:
    document = create_app(Mock()).openapi()
    _add_derived(document)
    for name, schema in document["components"]["schemas"].items():
        _adjust(name.removesuffix("-Output"), schema)
    code = generate(
        document,
        input_file_type="openapi",
        openapi_include_schemas=_ROOTS.split(),
        output_model_type="typing.TypedDict",
        target_python_version="3.11",
        model_name_map={"RowOutput": "Row", "TagOutput": "Tag"},
        enum_field_as_literal="all",
        collapse_root_models=True,
        use_x_python_type_as_written=True,
        use_closed_typed_dict=False,  # which would import typing_extensions
        disable_future_imports=True,
        custom_file_header=_HEADER,
        formatters=["builtin"],
    )
    return f"{code}\n"


def _add_derived(document: dict[str, Any]) -> None:
    """Types that the clients have and no route does."""
    schemas = document["components"]["schemas"]
    for path in document["paths"].keys() & {request for request, _ in _OPTIONS.values()}:
        query = document["paths"][path]["get"]["parameters"]
        schemas[path] = {"properties": {one["name"]: one["schema"] for one in query}}

    def without(name: str, keys: str) -> dict[str, Any]:
        return {k: v for k, v in schemas[name]["properties"].items() if k not in keys.split()}

    for name, (request, filled_in) in _OPTIONS.items():
        fields = without(request, filled_in)
        if _matches(name, "CalibrateOptions CompareOptions ScoreJobOptions *TrainOptions"):
            fields["idempotency_key"] = {"type": "string"}  # sent as the header
        schemas[name] = {"properties": {key: _as_option(one) for key, one in fields.items()}}
    schemas["Scores"] = {"properties": without("MessageScores", "message field")}
    results = {
        "Calibrated": "Calibrate",
        "Compared": "Compare",
        "Scored": "ScoreJob",
        "Trained": "Train",
    }
    for kind, result in results.items():
        field = {"result": {"$ref": f"#/components/schemas/{result}Result"}}
        schemas[f"{kind}Job"] = schemas["Job"] | {"properties": without("Job", "result") | field}


def _as_option(field: dict[str, Any]) -> dict[str, Any]:
    """None stands for the service's default, and any sequence will do for a list."""
    kinds = [kind for kind in field.get("anyOf", [field]) if kind != _NULL]
    as_sequence = {"x-python-type": "Sequence"}
    return {"anyOf": [*(k | as_sequence if "items" in k else k for k in kinds), _NULL]}


def _adjust(name: str, schema: dict[str, Any]) -> None:
    fields = schema.get("properties", {})
    for key, field in fields.items():
        path = f"{name}.{key}"
        if _matches(path, _NEVER_NULL) and _NULL in field.get("anyOf", ()):
            field["anyOf"].remove(_NULL)
        if _matches(path, _ALWAYS_SENT):
            schema.setdefault("required", []).append(key)
        for pattern, annotation in _TYPES.items():
            if _matches(path, pattern):
                # The generator takes an annotation as written only where the type is another.
                fields[key] = {"type": "integer", "x-python-type": annotation}


def _matches(path: str, patterns: str) -> bool:
    return any(fnmatchcase(path, pattern) for pattern in patterns.split())


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")
