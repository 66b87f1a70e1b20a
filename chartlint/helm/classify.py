"""Decides whether a failed render is an error in the chart, or is caused by missing input such as values."""

from collections.abc import Sequence
from dataclasses import replace

from chartlint.helm.chart import Chart, Keys, helm_path
from chartlint.helm.failures import brief, depends_on_lookup
from chartlint.helm.request import RenderRequest
from chartlint.helm.result import Render, RenderGap
from chartlint.model.data import dig
from chartlint.model.pointer import ChartLine
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.secrets import redact_failure, secret_values
from chartlint.model.unchecked import UncheckedKind

GIVE_VALUES = "pass --values or --set, or add a ci/NAME-values.yaml to the chart"
_MAX_NAMED = 3


def classify_failure(
    render: Render, request: RenderRequest, enabled: Sequence[Keys], failure: BuildError | None
) -> Render:
    """`render` with its schema violations and `failure` added, each as an error or as an unchecked part."""
    given = bool(request.values or request.sets)
    errors, missing, gaps = _against_schemas(render, request.chart, enabled, given)
    if missing:
        named = "; ".join(error.message.rpartition(", says ")[0] for error in missing[:_MAX_NAMED])
        named += "; and more" if len(missing) > _MAX_NAMED else ""
        gaps.append(RenderGap(f"its schema asks for values: {named}", GIVE_VALUES, UncheckedKind.NEEDS_VALUES))
    # Helm validates the schemas first. If they reject the values, the templates never run.
    stopped = missing or any(not error.condition for error in errors)
    if failure and (not stopped or failure.kind is BuildErrorKind.TEMPLATE_SYNTAX):
        failure = replace(failure, message=brief(_without_secrets(failure, render, request)))
        if gap := _missing_input(failure, render, request.chart, given):
            gaps.append(gap)
            if gap.kind is UncheckedKind.NEEDS_VALUES and not depends_on_lookup(failure, request.chart):
                missing.append(failure)
        else:
            errors.append(failure)
    return replace(render, errors=(*render.errors, *errors), gaps=tuple(gaps), missing_values=tuple(missing))


def _without_secrets(failure: BuildError, render: Render, request: RenderRequest) -> str:
    sites = (request.chart.owner_of(site.file) for site in failure.sites if isinstance(site, ChartLine))
    templates = "\n".join(owner.source(name).text for _, owner, name in sites)
    secrets = secret_values(render.values) - {request.name, request.chart.name}
    return redact_failure(failure.message, secrets, templates)


def _against_schemas(
    render: Render, chart: Chart, enabled: Sequence[Keys], given: bool
) -> tuple[list[BuildError], list[BuildError], list[RenderGap]]:
    """The schema violations, the violations that only ask for a value, and the parts that could not be applied."""
    errors, missing, gaps = list[BuildError](), list[BuildError](), list[RenderGap]()
    for keys, subchart in chart.tree():
        if keys not in enabled or not subchart.files.get("values.schema.json", b"").strip():
            continue
        from chartlint.helm.schema import validate  # jsonschema is slow to import, and most charts have no schema

        file = helm_path(keys, "values.schema.json")
        validation = validate(subchart, keys, dig(render.values, *keys) or {})
        for why in dict.fromkeys(validation.undecided):
            gaps.append(RenderGap(f"part of {file} was not applied: {why}", kind=UncheckedKind.UNSUPPORTED))
        for violation in validation.violations:
            message = f"{violation.message}, says {file}"
            error = BuildError(
                BuildErrorKind.SCHEMA,
                message,
                value=violation.path,
                condition=violation.condition,
                keyword=violation.keyword,
            )
            (missing if violation.is_blank and not given else errors).append(error)
    return errors, missing, gaps


def _missing_input(failure: BuildError, render: Render, chart: Chart, given: bool) -> RenderGap | None:
    if failure.kind not in (BuildErrorKind.REJECTION, BuildErrorKind.TEMPLATE_EXECUTION):
        return None
    site = failure.sites[0]
    where = f"{site.file}:{site.line}: {failure.message}" if isinstance(site, ChartLine) else failure.message
    if failure.kind is BuildErrorKind.REJECTION and not given:
        return RenderGap(f"it asks for values: {where}", GIVE_VALUES, UncheckedKind.NEEDS_VALUES)
    if render.lookups and depends_on_lookup(failure, chart):
        remedy = "make sure that the cluster has what it looks up, or give values that do without"
        return RenderGap(f"it fails when its `lookup` finds nothing, as on an empty cluster: {where}", remedy)
    if failure.kind is BuildErrorKind.TEMPLATE_EXECUTION and (
        lacking := _unpackaged_subchart_lacking_dependencies(chart)
    ):
        remedy = f"run `helm dependency build {lacking}`"
        return RenderGap(f"it fails while {lacking} lacks a dependency: {where}", remedy, UncheckedKind.EXTERNAL)
    return None


def _unpackaged_subchart_lacking_dependencies(chart: Chart) -> str:
    for keys, parent in chart.tree():
        present = {subchart.name for subchart in parent.subcharts}
        if parent.location.member is None and any(dependency.name not in present for dependency in parent.dependencies):
            return helm_path(keys, "").removesuffix("/")
    return ""
