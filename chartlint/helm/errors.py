"""Errors that stop a chart from being loaded or rendered."""

from chartlint.model.dependency import DependencyProblem
from chartlint.model.location import Location
from chartlint.model.unchecked import Unchecked, UncheckedKind


class InvalidChartError(Exception):
    """The chart is invalid: Helm cannot load it either."""

    def __init__(self, cause: str, location: Location) -> None:
        super().__init__(cause)
        self.location = location


class CannotRenderError(Exception):
    """The chart may be valid, but it cannot be rendered here."""

    def __init__(self, reason: str, remedy: str = "", kind: UncheckedKind = UncheckedKind.UNSUPPORTED) -> None:
        super().__init__(reason)
        self.remedy = remedy
        self.kind = kind

    def unchecked(self, subject: str) -> Unchecked:
        return Unchecked(subject, str(self), self.remedy, kind=self.kind)


class BadSetError(CannotRenderError):
    """Helm cannot parse one of the request's `sets`."""


class NetworkError(CannotRenderError):
    """A server is down, throttles, rejects the request or serves something broken."""

    def __init__(self, reason: str, remedy: str) -> None:
        super().__init__(reason, remedy, UncheckedKind.NETWORK)


class DependencyError(CannotRenderError):
    """A dependency is missing. `faults` are the chart's dependency problems, which may or may not be the cause."""

    def __init__(self, reason: str, remedy: str, kind: UncheckedKind, faults: tuple[DependencyProblem, ...]) -> None:
        super().__init__(reason, remedy, kind)
        self.faults = faults


def dependency_faults_of(error: Exception) -> tuple[DependencyProblem, ...]:
    return error.faults if isinstance(error, DependencyError) else ()
