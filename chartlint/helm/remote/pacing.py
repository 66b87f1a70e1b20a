"""Rate limits and retries for requests. All workers share what they learn about a host."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, TypeVar

from chartlint.helm.errors import NetworkError
from chartlint.helm.remote.addresses import MIRROR_REMEDY
from chartlint.helm.remote.store import SharedState
from chartlint.system import run_limit

FIRST_PAUSE = 0.5  # seconds; it doubles with each retry
_LONGEST_PAUSE = 8
_RETRY_SECONDS = 60  # for one request, whatever Retry-After asks for
_PARALLEL_REQUESTS = 4
_STRIKES_WITH_RETRIES = 3  # after this many strikes in a run, retries are reduced
_STRIKES_UNTIL_DOWN = 10  # counted since the host's last response

Result = TypeVar("Result")


class RetryPolicy(NamedTuple):
    retries: int
    strikes: int  # added to the host's count when a request finally fails


SERVER_ERROR = RetryPolicy(retries=3, strikes=1)
THROTTLED = RetryPolicy(retries=7, strikes=3)
SILENT = RetryPolicy(retries=0, strikes=5)
UNREACHABLE = RetryPolicy(retries=3, strikes=_STRIKES_UNTIL_DOWN)


class TransientError(NetworkError):
    def __init__(self, reason: str, policy: RetryPolicy, remedy: str = "", retry_after: float = 0) -> None:
        super().__init__(reason, remedy or f"try again later, or {MIRROR_REMEDY}")
        self.policy = policy
        self.retry_after = retry_after


class Health(NamedTuple):
    has_answered: bool = False
    has_throttled: bool = False
    strikes: int = 0  # since its last answer
    all_strikes: int = 0
    reason: str = ""  # of its last failure
    remedy: str = ""

    def retries_for(self, policy: RetryPolicy) -> int:
        if policy is UNREACHABLE and not self.has_answered:
            return 0  # a wrong name or no network, rather than a restart
        if self.all_strikes < _STRIKES_WITH_RETRIES:
            return policy.retries
        return 0 if self.strikes else min(policy.retries, 1)

    def after_failure(self, error: TransientError) -> "Health":
        return self._replace(
            strikes=self.strikes + error.policy.strikes,
            all_strikes=self.all_strikes + error.policy.strikes,
            reason=str(error),
            remedy=error.remedy,
        )


@dataclass(frozen=True)
class Host:
    origin: str
    shared: SharedState

    @property
    def health(self) -> Health:
        return Health(*self.shared.get(("health", self.origin)) or ())

    def call(self, request: Callable[[], Result]) -> Result:
        """A request keeps its slot while it waits for a retry, so that other requests do not add load."""
        with self.shared.lock(("turn", self.origin), 1 if self.health.has_throttled else _PARALLEL_REQUESTS):
            result = self._with_retries(request)
            self._update(lambda health: health._replace(has_answered=True, strikes=0))
            return result

    def _with_retries(self, request: Callable[[], Result]) -> Result:
        deadline, retries = time.monotonic() + _RETRY_SECONDS, count()
        while (health := self.health).strikes < _STRIKES_UNTIL_DOWN:
            run_limit.raise_if_reached()
            try:
                return request()
            except TransientError as error:
                self._back_off(error, next(retries), deadline)
        raise NetworkError(health.reason, health.remedy)

    def _back_off(self, error: TransientError, retry: int, deadline: float) -> None:
        """Raises `error` if there is to be no retry."""
        if error.policy is THROTTLED:
            self._update(lambda health: health._replace(has_throttled=True))
        backoff = min(FIRST_PAUSE * 2**retry, _LONGEST_PAUSE)
        pause = max(backoff, error.retry_after) + random.uniform(0, backoff / 2)
        if retry >= self.health.retries_for(error.policy) or time.monotonic() + pause > deadline:
            self._update(lambda health: health.after_failure(error))
            raise error
        time.sleep(pause)

    def _update(self, change: Callable[[Health], Health]) -> None:
        with self.shared.lock(("health", self.origin)):
            self.shared.put(("health", self.origin), change(self.health))
