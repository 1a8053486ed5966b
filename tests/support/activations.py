"""Made-up activations, where the truth is known, and fits on them."""

import torch
from pydantic import TypeAdapter

from planning.plans import make_plan
from probeserve.probes.heads import make_head
from schemas.rows import RowFacts
from schemas.specs import Spec
from schemas.training import TrainRequest
from workers.activations.layer import Activations
from workers.fitting.methods.registry import METHODS
from workers.fitting.problem import Holdout, Problem
from workers.training.trials import Trials

WIDTH = 8
# Concepts are planted on the first axes. Like a real residual stream, the result is then turned,
# stretched unevenly and far from the origin.
ROTATION = torch.linalg.qr(torch.randn(WIDTH, WIDTH, generator=torch.Generator().manual_seed(0))).Q
_STRETCH = 10 * torch.tensor([1, 1, 1, 2, 0.5, 1, 3, 1])


def _linear(x, y):
    x[:, y] += 1.5


def _horseshoe(x, y):
    """Both ends of one axis are class 1."""
    x[:, 0] += 2.5 * y * (1 if x[0, 7] > 0 else -1)


def _cooccurrence(x, y):
    """Two features go together in class 1, and against each other in class 0. Means are equal."""
    mean = x.mean(0)
    x -= mean
    x[:, 1] = 0.9 * (2 * y - 1) * x[:, 0] + 0.4 * x[:, 1]
    x += mean


def _order(x, y):
    """The same tokens, of which those of one kind come first in class 1 and last in class 0."""
    x[: len(x) // 2, 0] += 2
    x[len(x) // 2 :, 1] += 2
    x[:] = x if y else x.flip(0)


CONCEPTS = {
    "linear": _linear,
    "horseshoe": _horseshoe,
    "cooccurrence": _cooccurrence,
    "order": _order,
    "nothing": lambda x, y: None,
}


def make_up(concept, count, classes=2, seed=0, lengths=(8, 20)):
    """Each text's tokens, and the labels."""
    generator, tokens = torch.Generator().manual_seed(seed), []
    labels = torch.arange(count) % classes
    for label in labels.tolist():
        length = int(torch.randint(lengths[0], lengths[1] + 1, (), generator=generator))
        x = torch.randn(length, WIDTH, generator=generator)
        CONCEPTS[concept](x, label)
        tokens.append((x + 0.5) * _STRETCH @ ROTATION)
    return tokens, labels


def make_up_categories(count, seed=0):
    """Each text's tokens, and [count, 3] answers. Each category shifts an axis of its own."""
    generator, tokens = torch.Generator().manual_seed(seed), []
    answers = torch.rand(count, 3, generator=generator) < torch.tensor([0.5, 0.3, 0.2])
    for own in answers:
        x = torch.randn(8, WIDTH, generator=generator)
        x[:, :3] += 2.5 * own
        tokens.append((x + 0.5) * _STRETCH @ ROTATION)
    return tokens, answers.to(torch.int8)


def as_spec(spec):
    return TypeAdapter(Spec).validate_python({"method": spec} if isinstance(spec, str) else spec)


def head_of(targets):
    if targets.dim() == 2:
        return make_head("multi_label", [str(k) for k in range(targets.shape[1])])
    if targets.is_floating_point():
        return make_head("regression", [])
    return make_head("classification", [str(k) for k in range(int(targets.max()) + 1)])


def pose(tokens, targets, recipe="tuned", seeds=(0,), device="cpu", **options):
    """`tuned` cross-validates on three folds."""
    count, device = len(tokens), torch.device(device)
    folds = [[row for row in range(count) if row // 4 % 3 == k] for k in range(3)]
    holdouts = [
        Holdout.crossed(seed, folds, device)
        if recipe == "tuned"
        else Holdout.marked(seed, count, count, device)
        for seed in seeds
    ]
    texts = Activations.of([x.to(device) for x in tokens])
    return Problem(texts, targets.to(device), head_of(targets), count, holdouts, recipe, **options)


def fit(spec, tokens, targets, recipe="tuned", **options):
    spec = as_spec(spec)
    return METHODS[spec.method].fit(spec, pose(tokens, targets, recipe, **options))[0]


def accuracy(form, tokens, labels):
    chosen = head_of(labels).logits(Activations.of(tokens).outputs(form)).argmax(1)
    return float((chosen.cpu() == labels).float().mean())


def run_trials(tokens, labels, num_test, **request):
    """The trials of a job whose last rows are the test rows."""
    request = TrainRequest(dataset="made up", extras=False, **request)
    rows = [RowFacts(str(label), None, None, str(at)) for at, label in enumerate(labels.tolist())]
    plan = make_plan(request, rows[:-num_test], rows[-num_test:], max_classes=10)
    trials = Trials(request, plan, 1 << 30, lambda: None)
    layer = Activations.of(tokens)
    return [(spec, trials.judge(trials.fit(spec, layer), [layer])) for spec in request.specs]
