"""What a training job is asked."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import (
    Field,
    PlainSerializer,
    PrivateAttr,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticKnownError

from probeserve.types import Control, HeadName, Overflow, Promote, Purpose, Recipe
from schemas.base import Name, Rate, Request, omitted_if, optional
from schemas.datasets import Label
from schemas.probes import MAX_DATASETS, AliasName
from schemas.specs import (
    AttentionSpec,
    BlendSpec,
    CovarianceSpec,
    MeanSpec,
    QuadraticSpec,
    RollingSpec,
    Spec,
    TokenLinearSpec,
    TokenNetworkSpec,
    TokenQuadraticSpec,
)
from schemas.texts import MaxTokens, Offset, Roles

ClassificationMetric = Literal["log_loss", "accuracy", "auroc", "macro_f1", "ece"]
RegressionMetric = Literal["rmse", "r2", "spearman"]
TaggingMetric = Literal["char_f1", "char_f1_by_text", "exact_f1", "mean_f1"]

_LayerList = Annotated[list[Offset], Field(min_length=1, fail_fast=True)]
_Datasets = Annotated[list[Name], Field(min_length=1, max_length=MAX_DATASETS, fail_fast=True)]


def _all_or_a_list(sent: object, validate_list: ValidatorFunctionWrapHandler) -> object:
    """A union would name both its members in every error."""
    if isinstance(sent, str) and sent != "all":
        raise ValueError('give a list of layers, or "all"')
    return sent if sent == "all" else validate_list(sent)


if TYPE_CHECKING:
    Layers = list[int] | Literal["all"] | None
else:
    Layers = Annotated[
        _LayerList | None,
        WrapValidator(_all_or_a_list, json_schema_input_type=_LayerList | Literal["all"] | None),
        PlainSerializer(lambda layers: layers, return_type=list[int] | Literal["all"] | None),
    ]

DEFAULT_MAX_TOKENS = 512
EXTRA_SPECS = (AttentionSpec(), BlendSpec())
_OF_A_MONITOR = {
    "overflow": "window",
    "target_fpr": 0.01,
    "specs": [RollingSpec(window=10), RollingSpec(window=16)],
    "select_by": "auroc",
}
_OF_A_TASK = {
    "tagging": {
        "overflow": "window",
        "specs": [TokenLinearSpec(), TokenQuadraticSpec(), TokenNetworkSpec()],
    }
}


class _Options(Request):
    """All of a training request but its rows."""

    test_dataset: Name | None = None
    purpose: Purpose = Field(
        default="classify",
        description="A `monitor` finds one passage in a text of any length. It has other defaults "
        "for `overflow`, `target_fpr`, `specs` and `select_by`.",
    )
    task: HeadName | None = optional(
        "Default: `tagging` if rows have `tags`, `multi_label` if they have `labels`, or else "
        "classification. Tagging has other defaults for `overflow`, `specs` and `layers`."
    )
    model: Name | None = optional("Default: the first model served.")
    layers: Layers = optional("Layer k comes after k blocks. Default: half the depth.")
    max_tokens: MaxTokens = DEFAULT_MAX_TOKENS
    overflow: Overflow = "truncate"
    roles: Roles = None
    specs: list[Spec] = Field(
        default=[MeanSpec(), QuadraticSpec(), CovarianceSpec()], min_length=1, fail_fast=True
    )
    extras: bool = Field(
        default=False,
        description="Adds `attention` and `blend` to the specs, and two layers for `attention`, as "
        "far as they fit. Default: true for a `tuned` classifier with no `specs` and no `layers`.",
    )
    num_extra_specs: Offset | None = optional(
        "Set by the service: how many of the last `specs` are extras, and so may be left out."
    )
    controls: list[Control] = Field(
        default=[],
        max_length=3,
        description="Fits every probe again: on other labels, on fewer rows, or without each of "
        "the `datasets`.",
    )
    recipe: Recipe = "tuned"
    seed: int = Field(default=0, ge=0, lt=1 << 32, strict=True)
    num_seeds: int = Field(default=1, ge=1, le=100, strict=True)
    select_by: ClassificationMetric | RegressionMetric | TaggingMetric | None = optional(
        "Default: `log_loss`; `rmse` for regression; `mean_f1` for tagging."
    )
    positive_label: Label | None = optional("The class to flag. Directions point towards it.")
    target_fpr: Rate | None = optional("Sets thresholds with this false-positive rate.")
    target_recall: Rate | None = omitted_if(
        None, "For tagging: sets the threshold to find this share of the tagged characters."
    )
    alias: AliasName | None = optional("Pointed at `best_probe` at the end.")
    promote: Promote = Field(
        default="always",
        description="`if_not_worse` first compares the alias's own probe, on the test rows.",
    )
    previous_job: Name | None = omitted_if(None, "One that this repeats. Its report links there.")


class ProjectTrainRequest(_Options):
    """The project gives the defaults of the fields that it has too."""

    datasets: _Datasets | None = optional("To learn from beside the project's labels.")


class TrainRequest(_Options):
    kind: ClassVar[str] = "train"
    _stated: dict[str, object] = PrivateAttr(default={})  # before the extras were added

    datasets: _Datasets | None = omitted_if(
        None, "In place of `dataset`. The result then has figures for each."
    )
    dataset: Name | None = optional("Required, unless there are `datasets`.", validate_default=True)

    @field_validator("dataset")
    @classmethod
    def _is_named_once(cls, dataset: str | None, info: ValidationInfo) -> str | None:
        if "datasets" not in info.data:  # it has an error of its own
            return dataset
        if dataset and info.data["datasets"]:
            raise ValueError("give `dataset` or `datasets`, and not both")
        if not (dataset or info.data["datasets"]):
            raise PydanticKnownError("missing")
        return dataset

    @model_validator(mode="before")
    @classmethod
    def _fill_in_other_defaults(cls, sent: object) -> object:
        if not isinstance(sent, dict):
            return sent
        of_purpose = _OF_A_MONITOR if sent.get("purpose") == "monitor" else {}
        return of_purpose | _OF_A_TASK.get(str(sent.get("task")), {}) | sent

    @model_validator(mode="after")
    def _add_the_extras(self) -> Self:
        """They stand in `specs`, so that every probe's `spec_index` leads somewhere."""
        if not self._stated:  # a request may be validated twice
            self._stated = {name: getattr(self, name) for name in self.model_fields_set}
        has_chosen = {"specs", "extras"} & self.model_fields_set or self.layers is not None
        if self.recipe == "tuned" and not (has_chosen or self.is_monitor):
            self.extras = True
        if self.extras and (added := [spec for spec in EXTRA_SPECS if spec not in self.specs]):
            self.specs, self.num_extra_specs = self.specs + added, len(added)
        return self

    @property
    def is_monitor(self) -> bool:
        return self.purpose == "monitor"

    @property
    def training_datasets(self) -> list[str]:
        return self.datasets or [str(self.dataset)]

    @property
    def training_field(self) -> str:
        return "datasets" if self.datasets else "dataset"

    @property
    def datasets_by_field(self) -> dict[str, str]:
        """All that the job reads, in the order of its rows."""
        listed = {f"datasets[{at}]": name for at, name in enumerate(self.datasets or [])}
        named = {"dataset": self.dataset, **listed, "test_dataset": self.test_dataset}
        return {field: name for field, name in named.items() if name}

    def with_task(self, task: HeadName) -> Self:
        """As if the caller had named it, and so with its defaults."""
        return self.model_validate(self._stated | {"task": task})

    def without_extras(self) -> Self:
        """They come last, so the caller's own specs keep their indices."""
        specs, count = list(self.specs), self.num_extra_specs
        if count is None:  # 0.2.0 did not record it
            count = len(EXTRA_SPECS)
        num_own = max(len(specs) - count, 1) if self.extras else len(specs)
        while len(specs) > num_own and specs[-1] in EXTRA_SPECS:
            specs.pop()
        return self.model_copy(update={"specs": specs, "extras": False})
