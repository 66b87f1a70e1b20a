"""Reading Helm's errors, in the wordings of Helm 3 and Helm 4."""

import re

from chartlint.documents.source import Source
from chartlint.documents.text import is_utf_16
from chartlint.helm.chart import Chart
from chartlint.helm.errors import BadSetError, CannotRenderError, InvalidChartError, plain_decoding_error
from chartlint.helm.tracing.flow import Flow, Step
from chartlint.model.data import KeyPath, as_text
from chartlint.model.location import Location
from chartlint.model.pointer import ChartLine
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.semver import parse_version
from chartlint.model.unchecked import UncheckedKind

_SITE = r"[^/\n:]+/(?P<file>(?:charts|templates)/[^\n]+?):(?P<line>\d+)(?::(?P<column>\d+))?"
_PARSE = re.compile(rf"parse error at \({_SITE}\): (?P<cause>.*)", re.S)
_REJECTION = re.compile(rf"execution error at \({_SITE}\):(?P<cause>.*)", re.S)
_FRAME = re.compile(rf'(?:^|template: ){_SITE}:?\s+executing "[^\n]*?" at <(?P<code>.*?)>:\s', re.S | re.M)
_OUTPUT = re.compile(r"YAML parse error on [^/]+/(?P<file>.+?): error [^:]+: (?P<cause>.*)", re.S)
_LOADING = re.compile(r"validation: |cannot load |error unpacking ")
_LONGEST_CAUSE = 400
# Template functions, by the first Helm that has them.
_NEWER_FUNCTIONS = {
    "sha512sum": "3.16",
    "fromToml": "3.17",
    "toYamlPretty": "3.17",
    "mustToJson": "4.0",
    "mustToYaml": "4.0",
    "mustToToml": "4.2",
}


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
        return BuildError(
            BuildErrorKind.SCHEMA, message, value=next((k for k, _ in chart.tree() if k[-1:] == (found[1],)), ())
        )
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
    return any(flow.depends_on_lookup(Step(action.template.name, action)) for action in actions)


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
    if function and function[1] in _NEWER_FUNCTIONS:
        raise CannotRenderError(
            f"it calls {function[1]}, which needs Helm {_NEWER_FUNCTIONS[function[1]]} or later",
            "put the helm that deploys it on PATH",
        )
    template = Flow(chart).template(site.file)
    # Go reports these errors at the end of the file. Point to the line that needs the fix.
    if started := re.search(r" started at .*:(\d+)$", cause):
        site, cause = ChartLine(site.file, int(started[1])), cause[: started.start()]
    elif cause == "unexpected EOF" and template.unclosed:
        site = ChartLine(site.file, template.source.stretch(template.unclosed.start, template.unclosed.end).line)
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
