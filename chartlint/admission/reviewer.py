"""Turns a request into a decision. It fails open: if the review goes wrong, the request is allowed."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from chartlint.admission import flux_objects, gate
from chartlint.admission.decision import Decision, EnforcementMode, FailOpenCause
from chartlint.admission.protocol import AdmissionRequest
from chartlint.engine.rules import TaskResult, describe_error
from chartlint.helm.record import MAX_BYTES, RecordError
from chartlint.live.api import Body
from chartlint.live.inventory import Inventory
from chartlint.live.session import DeadlineExceeded, RecordOverLimit, Session
from chartlint.model.cluster import Answer
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.rule import Mode, Rule

MODE_LABEL = "chartlint/mode"
# The threads of each pool, by the largest request or unpacked record that it takes. Separate pools limit memory, and
# keep small reviews from waiting behind large ones.
_THREADS_BY_SIZE = {2**17: 12, 2**20: 3, MAX_BYTES: 1}
_TOO_LATE = "the time for the request ran out"

Review = Callable[[AdmissionRequest, Sequence[Rule], Session], TaskResult]


class Reviewer:
    def __init__(
        self, inventory: Inventory, rules: Sequence[Rule], mode: EnforcementMode, enforced: Collection[str]
    ) -> None:
        """`enforced` are the rules that the config sets to error. They also deny for a failure at a later step."""
        self.inventory, self._mode, self._enforced = inventory, mode, enforced
        self._rules = [rule for rule in rules if Mode.WEBHOOK in rule.modes]
        self._pools = {size: ThreadPoolExecutor(threads, "review") for size, threads in _THREADS_BY_SIZE.items()}

    async def decide(self, request: AdmissionRequest, deadline: float) -> Decision:
        """Returns by `deadline`, which is a `time.monotonic` value."""
        review: Review
        if flux_objects.needs_review(request):
            subject, review = "flux", flux_objects.review
        elif gate.needs_review(request):
            subject, review = "release", partial(gate.review, enforced=self._enforced)
        else:
            return Decision()
        namespaces = self.inventory.informers.get("Namespace")
        namespace = namespaces and namespaces.get("", request.namespace)
        undecided = Decision(subject, self._mode_of(namespace.body if namespace else {}))
        if undecided.mode is EnforcementMode.OFF:
            return undecided
        loop, run = asyncio.get_running_loop(), partial(self._run, review, request, undecided, deadline)
        try:
            async with asyncio.timeout_at(deadline):
                # A record's size is known only once it is unpacked. If it is too large, the next pool starts again.
                for size, pool in self._pools.items():
                    if request.size <= size and (decision := await loop.run_in_executor(pool, run, size)):
                        return decision
        except TimeoutError:
            return undecided.failed_open(FailOpenCause.DEADLINE, _TOO_LATE)
        raise AssertionError("the last pool takes any review")

    def _run(
        self, review: Review, request: AdmissionRequest, undecided: Decision, deadline: float, max_record_bytes: int
    ) -> Decision | None:
        """None if a record is larger than `max_record_bytes`."""
        session = Session(self.inventory, deadline, max_record_bytes, request.user, request.namespace)
        try:
            task_result = review(request, self._rules, session)
            findings = list(dict.fromkeys(task_result.findings))
            has_errors = any(finding.level is Level.ERROR for finding in findings)
            mode = self._current_mode(request.namespace, session) if has_errors else undecided.mode
        except RecordOverLimit:
            return None
        except DeadlineExceeded:
            return undecided.failed_open(FailOpenCause.DEADLINE, _TOO_LATE)
        except RecordError as error:
            return undecided.failed_open(FailOpenCause.RECORD, f"the release record cannot be read: {error}")
        except Exception as error:
            return undecided.failed_open(FailOpenCause.CRASH, f"chartlint crashed: {describe_error(error)}")
        if mode is EnforcementMode.OFF:
            return Decision(undecided.subject)
        decision = Decision(undecided.subject, mode or EnforcementMode.WARN, findings, task_result.unchecked)
        if session.outage or not mode:
            return decision.failed_open(FailOpenCause.API, session.outage or "the mode of the namespace cannot be read")
        return decision.failed_open(FailOpenCause.CRASH, task_result.failures[0]) if task_result.failures else decision

    def _current_mode(self, name: str, session: Session) -> EnforcementMode | None:
        """The namespace's mode, or None if unknown. It is read again before a denial, because the watch may lag."""
        if not (self.inventory.api and name):
            return self._mode
        found = session.find("v1", "Namespace", "", name)
        if found.exists is Answer.UNKNOWN:
            return None
        if found.resource:
            return self._mode_of(found.resource.body)
        terminating = self.inventory.informers["Namespace"].get("", name)
        return self._mode_of(terminating.body if terminating else {})

    def _mode_of(self, namespace: Body) -> EnforcementMode:
        """A misspelt label means `warn`."""
        written = text_at(namespace, "metadata", "labels", MODE_LABEL)
        if not written:
            return self._mode
        return EnforcementMode(written) if written in tuple(EnforcementMode) else EnforcementMode.WARN
