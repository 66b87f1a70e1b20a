"""A template does not parse, fails when it runs, or writes something that is no YAML."""

from collections.abc import Iterator

from chartlint.analysis.build_errors import explains
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import BrokenOutput, ChartLine
from chartlint.model.release import BuildErrorKind, Release, Requirement
from chartlint.model.rule import Problem, rule


@rule("chart/template-error", needs={Requirement.RENDER})
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    for fault in release.errors_of(BuildErrorKind.TEMPLATE_SYNTAX):
        message = f"the template does not parse: {fault.message}"
        outcome = f"parse error at (…): {fault.message}"
        yield Problem(Level.ERROR, message, fault.sites[0], outcome=outcome, key=fault.message)
    for fault in release.errors_of(BuildErrorKind.TEMPLATE_EXECUTION):
        if any(explains(omitted, fault) for omitted in release.dependency_problems):
            continue  # chart/broken-dependency reports the cause
        chain = tuple((site, "part of the same call") for site in fault.sites[1:])
        yield Problem(
            Level.ERROR,
            f"the template fails: {fault.message}",
            fault.sites[0],
            related=chain,
            help=_hint(fault.message),
            key=fault.message,
        )
    for fault in release.errors_of(BuildErrorKind.TEMPLATE_OUTPUT):
        site = fault.sites[0]
        yield Problem(
            Level.ERROR,
            f"the template's output is no valid manifest: {fault.message}",
            BrokenOutput(site.file) if isinstance(site, ChartLine) else site,
            outcome="YAML parse error",
            help="check the indentation, quoting and `{{-` trimming here and on the line before",
            key=fault.message,
        )


def _hint(message: str) -> str:
    if "nil pointer evaluating" in message:
        return "give the parent key a default in values.yaml, or guard the line with `with`"
    if "no template" in message or message.endswith("not defined"):
        return "define that helper, or correct its name"
    if "expected string" in message:
        return "give the value a default, or pass it through `toString` or `required`"
    return ""
