"""From a request to a decision. Whatever goes wrong on the way, the request is allowed."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import StrEnum

from chartlint.admission import flux_objects, gate
from chartlint.admission.logs import whereabouts
from chartlint.admission.protocol import Request
from chartlint.engine.doors import is_closed
from chartlint.engine.judge import Judgement
from chartlint.helm.record import RecordError
from chartlint.live.inventory import Inventory
from chartlint.live.session import Session
from chartlint.model.data import text_at
from chartlint.model.finding import Finding, Level
from chartlint.model.rule import Rule
from chartlint.model.unchecked import Unchecked

MODE_LABEL = "chartlint/mode"
THREADS = 16

Review = Callable[[Request, Sequence[Rule], Session], Judgement]


class Mode(StrEnum):
    ENFORCE = "enforce"
    WARN = "warn"
    OFF = "off"


class Lapse(StrEnum):
    """Why a request was allowed without a full review."""

    API = "api"
    CRASH = "crash"
    DEADLINE = "deadline"
    RECORD = "record"


@dataclass(frozen=True)
class Decision:
    subject: str = "other"  # `flux` or `release` if it was reviewed
    mode: Mode = Mode.OFF
    findings: Sequence[Finding] = field(default=(), repr=False)
    unchecked: Sequence[Unchecked] = ()
    lapse: Lapse | None = None
    cause: str = ""

    @property
    def reasons(self) -> list[str]:
        errors = (each for each in self.findings if each.level is Level.ERROR)
        return list(map(_sentence, errors)) if self.mode is Mode.ENFORCE and not self.lapse else []

    @property
    def warnings(self) -> list[str]:
        """Notes are for the command line."""
        levels = [Level.WARNING] if self.reasons else [Level.ERROR, Level.WARNING]
        return [
            *([f"chartlint: allowed without a full check: {self.cause}"] if self.lapse else []),
            *(f"chartlint: {_sentence(each)}" for level in levels for each in self.findings if each.level is level),
            *(f"chartlint: not checked: {each.subject}: {each.reason}" for each in self.unchecked if not self.lapse),
        ]

    @property
    def verdict(self) -> str:
        if self.mode is Mode.OFF:
            return "skipped"
        return "denied" if self.reasons else "warned" if self.warnings else "allowed"


class Reviewer:
    def __init__(self, inventory: Inventory, rules: Sequence[Rule], mode: Mode) -> None:
        self.inventory, self._mode = inventory, mode
        self._rules = [each for each in rules if not is_closed("webhook", each.id)]
        # A review runs in a thread of its own, so that its request can be answered while it is stuck.
        self._pool = ThreadPoolExecutor(THREADS, "review")

    def decide(self, request: Request, deadline: float) -> Decision:
        """Returns by `deadline`, on the clock of time.monotonic."""
        review: Review
        if flux_objects.concerns(request):
            subject, review = "flux", flux_objects.review
        elif gate.concerns(request):
            subject, review = "release", gate.review
        else:
            return Decision()
        if (mode := self._mode_in(request.namespace)) is Mode.OFF:
            return Decision(subject)
        session = Session(self.inventory, deadline, request.user)
        running = self._pool.submit(review, request, self._rules, session)
        try:
            judgement = running.result(deadline - time.monotonic())
        except TimeoutError:
            running.cancel()
            return Decision(subject, mode, lapse=Lapse.DEADLINE, cause="the time for the request ran out")
        except RecordError as error:
            return Decision(subject, mode, lapse=Lapse.RECORD, cause=f"the release record cannot be read: {error}")
        except Exception as error:
            return Decision(subject, mode, lapse=Lapse.CRASH, cause=f"chartlint crashed: {whereabouts(error)}")
        findings = list(dict.fromkeys(finding for finding, _ in judgement.findings))
        lapse = Lapse.API if session.outage else Lapse.CRASH if judgement.failures else None
        cause = session.outage or next(iter(judgement.failures), "")
        return Decision(subject, mode, findings, judgement.unchecked, lapse, cause)

    def _mode_in(self, name: str) -> Mode:
        """A misspelt label never denies."""
        namespace = self.inventory.namespace(name)
        written = text_at(namespace.body, "metadata", "labels", MODE_LABEL) if namespace else ""
        return self._mode if not written else Mode(written) if written in tuple(Mode) else Mode.WARN


def _sentence(finding: Finding) -> str:
    parts = (
        finding.message,
        finding.outcome and f"Fails with: {finding.outcome}",
        finding.help and f"Help: {finding.help}",
    )
    return f"{finding.level}[{finding.rule}]: {'. '.join(filter(None, parts))}"
