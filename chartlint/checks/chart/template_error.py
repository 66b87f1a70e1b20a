"""A template does not parse, fails when it runs, or writes something that is not YAML."""

from collections.abc import Iterator

from chartlint.analysis.build_errors import explains
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release, Requirement
from chartlint.model.rule import Problem, rule


@rule("chart/template-error", needs={Requirement.RENDER})
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    for error in release.errors_of(BuildErrorKind.TEMPLATE_SYNTAX):
        message = f"the template does not parse: {error.message}"
        outcome = f"parse error at (…): {error.message}"
        yield Problem(Level.ERROR, message, error.sites[0], outcome=outcome, key=error.message)
    for error in release.errors_of(BuildErrorKind.TEMPLATE_EXECUTION):
        if any(explains(omitted, error) for omitted in release.dependency_problems):
            continue  # chart/broken-dependency reports the cause
        message, advice = f"the template fails: {error.message}", _hint(error.message)
        callers = tuple((site, "part of the same call") for site in error.sites[1:])
        yield Problem(Level.ERROR, message, error.sites[0], related=callers, help=advice, key=error.message)
    for error in release.errors_of(BuildErrorKind.TEMPLATE_OUTPUT):
        yield Problem(
            Level.ERROR,
            f"the template's output is not a valid manifest: {error.message}",
            error.pointer,
            outcome="YAML parse error",
            help="check the indentation, quoting and `{{-` trimming here and on the line before",
            key=error.message,
        )


def _hint(message: str) -> str:
    if "nil pointer evaluating" in message:
        return "give the parent key a default in values.yaml, or guard the line with `with`"
    if "no template" in message or message.endswith("not defined"):
        return "define that helper, or correct its name"
    if "expected string" in message:
        return "give the value a default, or pass it through `toString` or `required`"
    return ""
