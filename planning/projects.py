"""What a new project means, once its defaults are filled in, and whether it can work."""

from collections import Counter
from collections.abc import Mapping, Sequence

from labelling.pool import bytes_needed
from planning.heads import rules_of
from probeserve.errors import InvalidInput, listed, quote
from probeserve.labels import Truth
from probeserve.probes.heads import make_head
from probeserve.types import HeadName, Role
from schemas.decisions import ResolvedRule
from schemas.probes import ProbeCard
from schemas.projects import Definition, ProjectCreate
from schemas.settings import Settings

_FROM_THE_PROBE = ("model", "roles", "max_tokens", "overflow")


def define(
    request: ProjectCreate, card: ProbeCard | None, given: Mapping[str, Truth], settings: Settings
) -> Definition:
    """`given` has the labels that came with the rows, by the field that each stands in."""
    _check_distinct(request.datasets, "datasets")
    labels = request.labels or (card.labels if card else [])
    if not labels:
        raise InvalidInput("labels_required", "list the classes or categories").at("labels")
    _check_distinct(labels, "labels")
    fields = request.model_dump(exclude={"examples"})
    task = _task(request, card, given)
    if card:
        fields |= {name: fields[name] or getattr(card, name) for name in _FROM_THE_PROBE}
        has_one_label_a_row = not make_head(task, labels).categories
        if has_one_label_a_row and not request.positive_label and card.positive_label in labels:
            fields["positive_label"] = card.positive_label
    fields |= {"labels": labels, "task": task, "examples": None}
    fields |= {"probe": card and card.id, "model": settings.source(fields["model"]).name}
    definition = Definition(**fields)

    _check_labels(definition, settings)
    asked_by = "target_fpr" if request.target_fpr else None
    rules = rules_of(definition.head)
    definition.positive_label = rules.positive_label(definition.positive_label, asked_by)
    if card:
        _check_probe(definition, card)
    for field, truth in given.items():
        try:
            definition.checked(truth)
        except InvalidInput as error:
            raise error.at(field) from None
    return definition


def starting_probe(request: ProjectCreate, rules: Sequence[ResolvedRule]) -> str | None:
    """A request that names no question asks the guard's, if its live rules have only one."""
    if request.probe or request.labels:
        return request.probe
    if not (asking := [rule for rule in rules if not rule.head.is_per_token]):
        rules[0].head.require_whole_text("a project", "guard")
    live = [rule for rule in asking if rule.is_live] or asking
    return live[0].probe if len({rule.probe_id for rule in live}) == 1 else None


def roles_in_guard(definition: Definition, rules: Sequence[ResolvedRule]) -> list[Role] | None:
    """Those that the rules give the project's probe, or failing that, its labels."""
    own = [rule for rule in rules if rule.probe_id == definition.probe]
    if not (asking := own or [rule for rule in rules if definition.has_labels_of(rule)]):
        return definition.roles
    if any(rule.roles is None for rule in asking):
        return None
    return list(dict.fromkeys(role for rule in asking for role in rule.roles or ()))


def leading_labels(definition: Definition, card: ProbeCard) -> dict[str, str]:
    """The probe's label for each of the project's. Positive labels match whatever their names."""
    found = {label: label for label in definition.ranked if label in card.labels}
    if definition.positive_label and card.positive_label:
        found.setdefault(definition.positive_label, card.positive_label)
    return found


def most_rows(definition: Definition, settings: Settings) -> int:
    return (settings.project_memory_mb << 20) // bytes_needed(1, len(definition.ranked))


def check_size(definition: Definition, num_rows: int, settings: Settings) -> None:
    needed_mb = bytes_needed(num_rows, len(definition.ranked)) / (1 << 20)
    if needed_mb > settings.project_memory_mb:
        fact = f"ranking {num_rows} rows would take {needed_mb:.0f} MB"
        limit = f"PROBESERVE_PROJECT_MEMORY_MB is {settings.project_memory_mb}"
        reason = f"{fact}, and {limit}; use a random sample of the rows"
        raise InvalidInput("too_many_rows", reason).at("datasets")


def _task(request: ProjectCreate, card: ProbeCard | None, given: Mapping[str, Truth]) -> HeadName:
    if request.task:
        return request.task
    has_lists = not all(isinstance(truth, str) for truth in given.values())
    has_categories = card and card.head.categories and not request.positive_label
    return "multi_label" if has_lists or has_categories else "classification"


def _check_distinct(names: list[str], field: str) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise InvalidInput("invalid_request", f"{quote(name)} is listed twice").at(field)


def _check_labels(definition: Definition, settings: Settings) -> None:
    if (count := len(definition.labels)) > settings.max_classes:
        reason = f"there are {count} labels; the limit is {settings.max_classes} classes"
        raise InvalidInput("too_many_classes", reason).at("labels")
    if count == 1 and not definition.head.categories:
        reason = "a project needs two or more classes, or else categories"
        raise InvalidInput("one_class", reason).at("labels")


def _check_probe(definition: Definition, card: ProbeCard) -> None:
    if card.model != definition.model:
        reason = f"the probe reads {card.model}, and the project {definition.model}"
        raise InvalidInput("models_differ", reason).at("probe")
    if not leading_labels(definition, card):
        fact = (
            f"the probe's labels {listed(card.labels)} say nothing of {listed(definition.ranked)}"
        )
        reason = f"{fact}; the two must share a label, or each have a positive label"
        raise InvalidInput("labels_differ", reason).at("probe")
