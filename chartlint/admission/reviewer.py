"""Turns a request into a decision. It fails open: if the review goes wrong, the request is allowed."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from chartlint.admission import flux_objects, gate
from chartlint.admission.decision import Decision, EnforcementMode, FailOpenCause
from chartlint.admission.logs import whereabouts
from chartlint.admission.protocol import AdmissionRequest
from chartlint.engine.rules import TaskResult
from chartlint.helm.record import MAX_BYTES, RecordError
from chartlint.live.api import Body
from chartlint.live.inventory import Inventory
from chartlint.live.session import OutOfRoom, OutOfTime, Session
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
        if flux_objects.concerns(request):
            subject, review = "flux", flux_objects.review
        elif gate.concerns(request):
            subject, review = "release", partial(gate.review, enforced=self._enforced)
        else:
            return Decision()
        namespaces = self.inventory.informers.get("Namespace")
        namespace = namespaces and namespaces.get("", request.namespace)
        undecided = Decision(subject, self._mode_of(namespace.body if namespace else {}))
        if undecided.mode is EnforcementMode.OFF:
            return undecided
        try:
            async with asyncio.timeout_at(deadline):
                return await self._in_smallest_pool(partial(self._run, review, request, undecided, deadline), request)
        except TimeoutError:
            return replace(undecided, fail_open_cause=FailOpenCause.DEADLINE, cause=_TOO_LATE)

    async def _in_smallest_pool(self, run: Callable[[int], Decision | None], request: AdmissionRequest) -> Decision:
        """A record's size is known only once it is unpacked. A review that is too large restarts in the next pool."""
        loop = asyncio.get_running_loop()
        for size, pool in self._pools.items():
            if request.size <= size and (decision := await loop.run_in_executor(pool, run, size)):
                return decision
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
            mode = self._present_mode(request.namespace, session) if has_errors else undecided.mode
        except OutOfRoom:
            return None
        except OutOfTime:
            return replace(undecided, fail_open_cause=FailOpenCause.DEADLINE, cause=_TOO_LATE)
        except RecordError as error:
            return replace(
                undecided, fail_open_cause=FailOpenCause.RECORD, cause=f"the release record cannot be read: {error}"
            )
        except Exception as error:
            return replace(
                undecided, fail_open_cause=FailOpenCause.CRASH, cause=f"chartlint crashed: {whereabouts(error)}"
            )
        if mode is EnforcementMode.OFF:
            return Decision(undecided.subject)
        outage = session.outage or ("" if mode else "the mode of the namespace cannot be read")
        fail_open_cause = FailOpenCause.API if outage else FailOpenCause.CRASH if task_result.failures else None
        cause = outage or next(iter(task_result.failures), "")
        return Decision(
            undecided.subject, mode or EnforcementMode.WARN, findings, task_result.unchecked, fail_open_cause, cause
        )

    def _present_mode(self, name: str, session: Session) -> EnforcementMode | None:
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
