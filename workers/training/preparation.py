"""A training job's plan and tokens. Each worker that takes part derives the same."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from sqlalchemy.orm import Session

from planning import plans, sizes
from planning.controls import ControlPlan, control_plans
from probeserve.errors import InvalidInput
from probeserve.probes.heads.tags import NO_TAG
from probeserve.tokens.encoding import Encoded, Margins, TokenHandling
from probeserve.tokens.vocabulary import Token
from schemas.base import Notice, notice
from schemas.rows import Part, RowInput
from schemas.settings import Settings
from schemas.texts import plain_span
from schemas.training import TrainRequest
from store import datasets
from store.database import Database
from workers.activations.cache import ActivationCache
from workers.activations.model import Transformer
from workers.fitting.methods.registry import METHODS
from workers.fitting.tags.texts import TaggedText
from workers.training.haystacks import HaystackMaker
from workers.training.monitors import Monitoring
from workers.training.progress import ProgressReporter
from workers.training.purposes import Purpose
from workers.training.source import ActivationSource
from workers.training.trials import Trials

_MARGIN = 32  # tokens, so that a tag at the edge of a window is read in its context


@dataclass(frozen=True)
class Prepared:
    id: str
    request: TrainRequest
    plan: plans.Plan
    controls: list[tuple[ControlPlan, Purpose]]
    inputs: list[RowInput]
    texts: list[Encoded]  # of the rows
    tagged: list[TaggedText]  # of the rows, in a tagging job
    handling: TokenHandling
    purpose: Purpose
    warnings: tuple[Notice, ...]
    source: ActivationSource
    progress: ProgressReporter

    def trials(self, round: int) -> Trials:
        purpose = self.controls[round - 1][1] if round else self.purpose
        limits = self.source.memory_bytes, self.progress.check_stop
        return Trials(*self.of_round(round), *limits, purpose)

    def of_round(self, round: int) -> tuple[TrainRequest, plans.Plan]:
        """Round 0 is the job's own, and then come its controls."""
        if round == 0:
            return self.request, self.plan
        control, _ = self.controls[round - 1]
        # On a new source, the threshold is what fails first.
        rate = self.request.target_fpr if control.held_out else None
        request = self.request.model_copy(update={"num_seeds": 1, "target_fpr": rate})
        return request, control.plan


@dataclass(frozen=True)
class Preparer:
    model: Transformer
    cache: ActivationCache
    settings: Settings
    database: Database

    def prepare(self, job_id: str, request: TrainRequest, progress: ProgressReporter) -> Prepared:
        info = self.model.info
        with self.database() as session:
            facts = datasets.read_training_facts(session, request)
            warnings = list(_label_warnings(session, request, facts.parts))
        plans.check_model(request, info, facts)
        plan = plans.make_plan(request, *facts, max_classes=self.settings.max_classes)
        try:
            self._check_sizes(request, plan)
        except InvalidInput as error:
            request = request.without_extras()  # they are never a reason to refuse a job
            self._check_sizes(request, plan)
            message = f"the extras were left out: {error.message}"
            warnings.append(notice("extras_left_out", message))

        max_tokens, roles = min(request.max_tokens, info.max_tokens), tuple(request.roles or ())
        handling = TokenHandling(max_tokens, request.overflow, roles or None)
        if plan.head.is_per_token:
            lead_in = self.model.encoder.needs_lead_in
            handling = handling._replace(margins=self._margins(), lead_in=lead_in)
        with self.database() as session:
            inputs = datasets.read_training_inputs(
                session, request.training_datasets, request.test_dataset
            )
        texts, tagged = list[Encoded](), list[TaggedText]()
        classes = {label: at for at, label in enumerate(plan.head.labels, NO_TAG + 1)}
        for at, (text, tokens) in enumerate(self._tokenize(inputs, handling, plan, progress)):
            texts.append(text)
            if plan.head.is_per_token:
                tagged.append(TaggedText.of(inputs[at].content, tokens, plan.targets[at], classes))
        purpose = Purpose(plan, texts)
        if request.is_monitor:
            report = partial(progress.report, "tokenizing", len(texts), len(texts))
            contents = [row.content for row in inputs]
            maker = HaystackMaker(plan, contents, texts, self.model, handling, request.seed, report)
            purpose = Monitoring(request, plan, maker, progress.check_stop)
        planned, left_out = control_plans(request, plan)
        controls = [(control, purpose.for_control(control.plan)) for control in planned]

        needs_tokens = any(
            spec.is_per_token or METHODS[spec.method].needs_tokens for spec in request.specs
        )
        source = ActivationSource(
            self.model,
            self.cache,
            purpose.texts,
            keeps_tokens=needs_tokens or purpose.reads_long_inputs,
            memory_bytes=self.settings.fit_memory_mb << 20,
        )
        return Prepared(
            id=job_id,
            request=request,
            plan=plan,
            controls=controls,
            inputs=inputs,
            texts=texts,
            tagged=tagged,
            handling=handling,
            purpose=purpose,
            warnings=(*warnings, *left_out),
            source=source,
            progress=progress,
        )

    def _margins(self) -> Margins:
        """A causal model makes no use of what follows a token."""
        return Margins(_MARGIN, 0 if self.model.forward.can_resume else _MARGIN)

    def _check_sizes(self, request: TrainRequest, plan: plans.Plan) -> None:
        info = self.model.info
        sizes.check_request(request, self.settings, info)
        sizes.check_probes(request, plan, info, self.settings)
        sizes.check_memory(request, plan, info, self.settings)

    def _tokenize(
        self,
        inputs: list[RowInput],
        handling: TokenHandling,
        plan: plans.Plan,
        progress: ProgressReporter,
    ) -> Iterator[tuple[Encoded, list[Token]]]:
        for at, (_, content, span) in enumerate(inputs):
            progress.report("tokenizing", at, len(inputs))
            try:
                yield self.model.encoder.encode_with_tokens(content, handling, plain_span(span))
            except InvalidInput as error:
                field = "text" if isinstance(content, str) else "messages"
                raise error.at(f"{plan.field(at)}.{field}") from None


def _label_warnings(session: Session, request: TrainRequest, parts: list[Part]) -> Iterator[Notice]:
    for part in parts[: len(request.training_datasets)]:
        where = f"in {part.title}, " if request.datasets else ""
        for found in datasets.label_warnings(session, part):
            yield found.model_copy(update={"message": where + found.message})
