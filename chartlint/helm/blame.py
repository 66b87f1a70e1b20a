"""Decides whether what stops a render is the chart's fault, or only something that it was not given here."""

import re
from collections.abc import Sequence
from dataclasses import replace

from chartlint.helm.chart import Chart, Keys, helm_path
from chartlint.helm.failures import brief, depends_on_lookup
from chartlint.helm.request import Request
from chartlint.helm.result import Gap, Render
from chartlint.model.data import dig
from chartlint.model.pointer import ChartLine
from chartlint.model.release import Cause, Fault
from chartlint.model.secrets import redact, secret_values
from chartlint.model.unchecked import UncheckedKind

_GIVE_VALUES = "pass --values or --set, or add a ci/NAME-values.yaml to the chart"
_MOST_NAMED = 3


def blame(render: Render, request: Request, enabled: Sequence[Keys], failure: Fault | None) -> Render:
    """`render` with the verdicts on its values, and on `failure` if it has one."""
    given = bool(request.values or request.sets)
    verdicts = _against_schemas(render, request.chart, enabled, given)
    # Helm applies the schemas first, and what a template does with values that they refuse never comes to pass.
    stopped = any(
        each.kind is UncheckedKind.NEEDS_VALUES if isinstance(each, Gap) else not each.condition for each in verdicts
    )
    if failure and (not stopped or failure.cause is Cause.TEMPLATE_SYNTAX):
        message = brief(_without_secrets(failure.message, secret_values(render.values)))
        verdicts.append(_judge(replace(failure, message=message), render, request.chart, given))
    gaps = tuple(each for each in verdicts if isinstance(each, Gap))
    faults = (*render.faults, *(each for each in verdicts if isinstance(each, Fault)))
    return replace(render, faults=faults, gaps=gaps)


def _without_secrets(message: str, secrets: frozenset[str]) -> str:
    """Go quotes the word at which it stumbled, which may be only a piece of a secret, or one with escapes."""
    quoted = re.findall(r'"((?:\\.|[^"\\]){4,})"', message)
    pieces = {text for text in quoted if any(re.sub(r"\\(.)", r"\1", text) in secret for secret in secrets)}
    return redact(message, secrets | pieces)


def _against_schemas(render: Render, chart: Chart, enabled: Sequence[Keys], given: bool) -> list[Fault | Gap]:
    verdicts: list[Fault | Gap] = []
    asked_for = []
    for keys, each in chart.tree():
        if keys not in enabled or not each.files.get("values.schema.json", b"").strip():
            continue
        from chartlint.helm.schema import validate  # jsonschema is slow to import, and most charts have no schema

        file = helm_path(keys, "values.schema.json")
        validation = validate(each, keys, dig(render.values, *keys) or {})
        verdicts += [Gap(f"part of {file} was not applied: {why}") for why in dict.fromkeys(validation.undecided)]
        for violation in validation.violations:
            if violation.is_blank and not given:
                asked_for.append(violation.message)
            else:
                message = f"{violation.message}, says {file}"
                verdicts.append(Fault(Cause.SCHEMA, message, value=violation.path, condition=violation.condition))
    if asked_for:
        named = "; ".join(asked_for[:_MOST_NAMED]) + ("; and more" if len(asked_for) > _MOST_NAMED else "")
        verdicts.append(Gap(f"its schema asks for values: {named}", _GIVE_VALUES, UncheckedKind.NEEDS_VALUES))
    return verdicts


def _judge(failure: Fault, render: Render, chart: Chart, given: bool) -> Fault | Gap:
    if failure.cause not in (Cause.REFUSAL, Cause.TEMPLATE_EXECUTION):
        return failure
    site = failure.sites[0]
    where = f"{site.file}:{site.line}: {failure.message}" if isinstance(site, ChartLine) else failure.message
    if failure.cause is Cause.REFUSAL and not given:
        return Gap(f"it asks for values: {where}", _GIVE_VALUES, UncheckedKind.NEEDS_VALUES)
    if render.lookups and depends_on_lookup(failure, chart):
        remedy = "make sure that the cluster has what it looks up, or give values that do without"
        return Gap(f"it fails when its `lookup` finds nothing, as on an empty cluster: {where}", remedy)
    if failure.cause is Cause.TEMPLATE_EXECUTION and (lacking := _unpackaged_subchart_lacking_dependencies(chart)):
        return Gap(f"it fails while {lacking} lacks a dependency: {where}", f"run `helm dependency build {lacking}`")
    return failure


def _unpackaged_subchart_lacking_dependencies(chart: Chart) -> str:
    for keys, each in chart.tree():
        present = {subchart.name for subchart in each.subcharts}
        if each.location.member is None and any(dependency.name not in present for dependency in each.dependencies):
            return helm_path(keys, "").removesuffix("/")
    return ""
