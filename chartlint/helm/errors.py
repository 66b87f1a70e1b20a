"""Errors that stop a chart from being loaded or rendered, and Go's errors in plain words."""

import re

from chartlint.model.dependency import DependencyProblem
from chartlint.model.location import Location
from chartlint.model.unchecked import Unchecked, UncheckedKind

_PREAMBLE = re.compile(r"^(error [^:]+: |while decoding JSON: |yaml: |json: |line \d+: )+")
_WRONG_TYPE = re.compile(r"cannot unmarshal (\w+).* into Go (?:struct field \w*\.?(\S+)|value) of type (\S+)")
_NOUNS = {"array": "a list", "object": "a map", "string": "a string", "number": "a number", "bool": "a boolean"}
# These Go errors quote the input, and their usual cause is an unquoted password.
_QUOTING = {
    "unknown anchor": "a value that starts with `*` must be quoted",
    "anchor ": "an anchor contains itself",
    "invalid map key": "a value that starts with `{` or `[` must be quoted",
    "unsupported map key": "a key is empty, or is not a string",
    "cannot decode": "a value that starts with `!` must be quoted",
}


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


class NotFoundError(NetworkError):
    """The server answers 404. Some say that of what the user may not see."""


class DependencyError(CannotRenderError):
    """A dependency is missing. `errors` are the chart's dependency problems, which may or may not be the cause."""

    def __init__(self, reason: str, remedy: str, kind: UncheckedKind, errors: tuple[DependencyProblem, ...]) -> None:
        super().__init__(reason, remedy, kind)
        self.errors = errors


def dependency_problems_of(error: Exception) -> tuple[DependencyProblem, ...]:
    return error.errors if isinstance(error, DependencyError) else ()


def plain_decoding_error(error: str) -> str:
    """The text is the same for each Helm version, and quotes no value."""
    cause = _PREAMBLE.sub("", error)
    if wrong := _WRONG_TYPE.match(cause):
        found, field, go_type = wrong.groups()
        wanted = "a list" if go_type.startswith("[]") else _NOUNS.get(go_type, "a map")
        return f"{field or 'a document'} holds {_NOUNS.get(found, found)} where {wanted} belongs"
    return next((words for start, words in _QUOTING.items() if cause.startswith(start)), cause)
