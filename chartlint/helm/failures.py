"""Reads the errors of Helm 3 and 4, and decides whether the chart or missing input, such as values, caused them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from chartlint.documents.source import Source
from chartlint.documents.text import is_utf_16
from chartlint.helm.chart import Chart, Keys, helm_path
from chartlint.helm.deploying_helm import first_versions
from chartlint.helm.errors import BadSetError, CannotRenderError, InvalidChartError, plain_decoding_error
from chartlint.helm.request import RenderRequest
from chartlint.helm.result import Render
from chartlint.helm.tracing.flow import Flow
from chartlint.model.data import KeyPath, as_text, dig
from chartlint.model.location import Location
from chartlint.model.pointer import ChartLine
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.secrets import redact_failure, secret_values
from chartlint.model.semver import parse_version
from chartlint.model.unchecked import Unchecked, UncheckedKind

_SITE = r"[^/\n:]+/(?P<file>(?:charts|templates)/[^\n]+?):(?P<line>\d+)(?::(?P<column>\d+))?"
_PARSE = re.compile(rf"parse error at \({_SITE}\): (?P<cause>.*)", re.S)
_REJECTION = re.compile(rf"execution error at \({_SITE}\):(?P<cause>.*)", re.S)
_FRAME = re.compile(rf'(?:^|template: ){_SITE}:?\s+executing "[^\n]*?" at <(?P<code>.*?)>:\s', re.S | re.M)
_OUTPUT = re.compile(r"YAML parse error on [^/]+/(?P<file>.+?): error [^:]+: (?P<cause>.*)", re.S)
_LOADING = re.compile(r"validation: |cannot load |error unpacking ")
_LONGEST_CAUSE = 400
# Template functions, by the first Helm that has them.
_MAX_NAMED = 3


def diagnose(error: str, chart: Chart, rejected_api: str) -> BuildError:
    """Turn Helm's error text into a `BuildError`. Raises `CannotRenderError` if the chart may not be the cause."""
    if found := _PARSE.match(error):
        return _syntax_error(_site(found), found["cause"], chart)
    if found := _REJECTION.match(error):
        return BuildError(BuildErrorKind.REJECTION, found["cause"], (_site(found),))
    if found := _OUTPUT.match(error):
        cause = plain_decoding_error(found["cause"]) + utf_16_hint(chart, found["file"])
        return BuildError(BuildErrorKind.TEMPLATE_OUTPUT, cause, (ChartLine(found["file"]),))
    if frames := list(_FRAME.finditer(error)):
        cause = re.sub(r"\s*template: ", " ", error[frames[-1].end() :]).strip()
        sites = _innermost_first([_site(frame) for frame in frames])
        if "error calling lookup" in cause and rejected_api:
            return BuildError(BuildErrorKind.UNSERVED_LOOKUP, cause, sites, api_version=rejected_api)
        if "error calling lookup" in cause:
            raise CannotRenderError(f"a lookup failed here: {brief(cause)}")
        if "no template" in cause:
            cause += utf_16_hint(chart, *(name for name in chart.files if name.startswith("templates/")))
        return BuildError(BuildErrorKind.TEMPLATE_EXECUTION, _without_tpl_text(cause), sites)
    if found := re.match(r"(?:.*: )?type mismatch on ([^:]+):", error):
        message = f"{found[1]} must be a map, because it holds the values of a subchart"
        keys = next((keys for keys, _ in chart.tree() if keys[-1:] == (found[1],)), ())
        return BuildError(BuildErrorKind.SCHEMA, message, value=keys, outcome=f"type mismatch on {found[1]}")
    if _LOADING.match(error):
        raise _invalid_chart(error, chart)
    if error.startswith("failed parsing --set data"):
        # Helm's own message quotes part of the value, which may be secret.
        raise BadSetError(r"Helm cannot parse a --set; write KEY=VALUE, with `\,` for a comma within the value")
    raise CannotRenderError(f"helm failed: {brief(error)}", kind=UncheckedKind.PROGRAM)


def depends_on_lookup(failure: BuildError, chart: Chart) -> bool:
    """Whether the failing action depends on a `lookup`. A real cluster may have the object that it looks for."""
    flow = Flow(chart)
    actions = filter(None, (flow.action_at(site) for site in failure.sites if isinstance(site, ChartLine)))
    return any(map(flow.depends_on_lookup, actions))


def utf_16_hint(chart: Chart, *files: str) -> str:
    """A hint if a template is UTF-16. Helm finds no actions in such a file, and editors do not show why."""
    for file in files:
        _, owner, name = chart.owner_of(file)
        if is_utf_16(owner.files.get(name, b"")):
            return f" ({file} is saved as UTF-16, and Helm reads templates as UTF-8)"
    return ""


def brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_CAUSE else f"{line[:_LONGEST_CAUSE].rpartition(' ')[0]} ..."


def _site(found: re.Match[str]) -> ChartLine:
    return ChartLine(found["file"], int(found["line"]), int(found["column"] or 0))


def _innermost_first(sites: list[ChartLine]) -> tuple[ChartLine, ...]:
    """A subchart's helper usually fails on what it was given, so the caller's line comes before it."""
    distinct = list(dict.fromkeys(reversed(sites)))
    chart_directory = sites[0].file.rpartition("templates/")[0]
    return tuple(sorted(distinct, key=lambda site: not site.file.startswith(f"{chart_directory}templates/")))


def _without_tpl_text(cause: str) -> str:
    """`tpl` quotes all the text that it was given, which is a value and may be secret."""
    quoted = r'(error during tpl function execution for|cannot parse template) "(?:\\.|[^"\\])*":\s*'
    return re.sub(r"gotpl(:\d+)+:?\s*(executing \"gotpl\" )?", "", re.sub(quoted, "", cause))


def _syntax_error(site: ChartLine, cause: str, chart: Chart) -> BuildError:
    function = re.fullmatch(r'function "(\w+)" not defined', cause)
    if function and (first := first_versions().get(function[1])):
        raise CannotRenderError(
            f"it calls {function[1]}, which needs Helm {first.major}.{first.minor} or later",
            "put the helm that deploys it on PATH",
        )
    template = Flow(chart).template(site.file)
    # Go reports these errors at the end of the file. Point to the line that needs the fix.
    if started := re.search(r" started at .*:(\d+)$", cause):
        site, cause = ChartLine(site.file, int(started[1])), cause[: started.start()]
    elif cause == "unexpected EOF" and template.unclosed:
        site = ChartLine(
            site.file, template.source.location_between(template.unclosed.start, template.unclosed.end).line
        )
        cause = f"unexpected EOF: this `{template.unclosed.keyword}` has no `end`"
    return BuildError(BuildErrorKind.TEMPLATE_SYNTAX, cause, (site,))


def _invalid_chart(error: str, chart: Chart) -> InvalidChartError:
    # Subcharts are staged in directories named by their index.
    for number in re.findall(r"error unpacking (?:subchart )?(\d+) in ", error):
        chart = chart.subcharts[int(number)]
    cause = re.sub(r"error unpacking (subchart )?\d+ in [^:]*: ", "", error)
    if unreadable := re.match(r"cannot load (\S+): ", cause):
        chart.read(unreadable[1])  # raises with the exact line if the file is not a YAML map
        if "incomplete UTF-16" in cause:
            message = f"{unreadable[1]} is saved as UTF-16, and Helm 4 reads it only as UTF-8"
            return InvalidChartError(message, chart.source(unreadable[1]).line(1))
        message = f"{unreadable[1]}: {plain_decoding_error(cause[unreadable.end() :])}"
        return InvalidChartError(brief(message), _location_of(chart.source(unreadable[1]), cause))
    if not chart.metadata and chart.source("Chart.yaml").documents:
        cause += " (Helm reads only the first YAML document, which is empty)"
    is_dependency = "dependenc" in cause
    source = chart.source(chart.dependencies_file if is_dependency else "Chart.yaml")
    if "version" in cause and not is_dependency and parse_version(as_text(chart.metadata.get("version"))):
        raise CannotRenderError(f"this helm does not load it: {brief(cause)}")
    return InvalidChartError(brief(cause.removeprefix("validation: ")), _location_of(source, cause))


def _location_of(source: Source, cause: str) -> Location:
    field = re.search(r"(?:chart\.metadata|Go struct field \w*)\.(\w+)|(maintainers)|(dependenc)", cause)
    path: KeyPath = ("dependencies",) if field and field[3] else (field[1] or field[2],) if field else ()
    exists = source.documents and source.documents[0].position(path)
    return source.field(path) if path and exists else source.line(1)


def classify_failure(
    render: Render, request: RenderRequest, enabled: Sequence[Keys], failure: BuildError | None
) -> Render:
    """`render` with its schema violations and `failure` added, each as an error or as an unchecked part."""
    given = bool(request.values or request.sets)
    errors, missing, unchecked = _against_schemas(render, request.chart, enabled, given)
    if missing:
        named = "; ".join(error.message.rpartition(", says ")[0] for error in missing[:_MAX_NAMED])
        named += "; and more" if len(missing) > _MAX_NAMED else ""
        unchecked.append(needs_values(f"its schema asks for values: {named}"))
    # Helm validates the schemas first. If they reject the values, the templates never run.
    stopped = missing or any(not error.condition for error in errors)
    if failure and (not stopped or failure.kind is BuildErrorKind.TEMPLATE_SYNTAX):
        failure = replace(failure, message=brief(_without_secrets(failure, render, request)))
        if entry := _missing_input(failure, render, request.chart, given):
            unchecked.append(entry)
            if entry.kind is UncheckedKind.NEEDS_VALUES and not depends_on_lookup(failure, request.chart):
                missing.append(failure)
        else:
            errors.append(failure)
    return replace(render, errors=(*render.errors, *errors), unchecked=tuple(unchecked), missing_values=tuple(missing))


def needs_values(reason: str, subject: str = "") -> Unchecked:
    remedy = "pass --values or --set, or add a ci/NAME-values.yaml to the chart"
    return Unchecked(subject, reason, remedy, kind=UncheckedKind.NEEDS_VALUES)


def _without_secrets(failure: BuildError, render: Render, request: RenderRequest) -> str:
    sites = (request.chart.owner_of(site.file) for site in failure.sites if isinstance(site, ChartLine))
    templates = "\n".join(owner.source(name).text for _, owner, name in sites)
    secrets = secret_values(render.values) - {request.name, request.chart.name}
    return redact_failure(failure.message, secrets, templates)


def _against_schemas(
    render: Render, chart: Chart, enabled: Sequence[Keys], given: bool
) -> tuple[list[BuildError], list[BuildError], list[Unchecked]]:
    """The schema violations, the violations that only ask for a value, and the parts that could not be applied."""
    errors, missing, unchecked = list[BuildError](), list[BuildError](), list[Unchecked]()
    for keys, subchart in chart.tree():
        if keys not in enabled or not subchart.files.get("values.schema.json", b"").strip():
            continue
        from chartlint.helm.schema import validate  # jsonschema is slow to import, and most charts have no schema

        file = helm_path(keys, "values.schema.json")
        validation = validate(subchart, keys, dig(render.values, *keys) or {})
        for why in dict.fromkeys(validation.undecided):
            unchecked.append(Unchecked("", f"part of {file} was not applied: {why}", kind=UncheckedKind.UNSUPPORTED))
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
    return errors, missing, unchecked


def _missing_input(failure: BuildError, render: Render, chart: Chart, given: bool) -> Unchecked | None:
    if failure.kind not in (BuildErrorKind.REJECTION, BuildErrorKind.TEMPLATE_EXECUTION):
        return None
    site = failure.sites[0]
    where = f"{site.file}:{site.line}: {failure.message}" if isinstance(site, ChartLine) else failure.message
    if failure.kind is BuildErrorKind.REJECTION and not given:
        return needs_values(f"it asks for values: {where}")
    if render.lookups and depends_on_lookup(failure, chart):
        remedy = "check that the cluster has what it looks up, or give values that do not need the lookup"
        return Unchecked("", f"it fails when its `lookup` finds nothing, as on an empty cluster: {where}", remedy)
    if failure.kind is BuildErrorKind.TEMPLATE_EXECUTION and (lacking := _incomplete_subchart(chart)):
        reason = f"it fails while {lacking} lacks a dependency: {where}"
        return Unchecked("", reason, f"run `helm dependency build {lacking}`", kind=UncheckedKind.EXTERNAL)
    return None


def _incomplete_subchart(chart: Chart) -> str:
    """The path of a subchart that is not packaged and lacks a dependency."""
    for keys, parent in chart.tree():
        present = {subchart.name for subchart in parent.subcharts}
        if parent.location.member is None and any(dependency.name not in present for dependency in parent.dependencies):
            return helm_path(keys, "").removesuffix("/")
    return ""
