"""All that a chart and its subcharts can read of the values."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from chartlint.helm.chart import Chart, Keys, helm_path
from chartlint.helm.reads.flow import TooComplexError, ValueFlow
from chartlint.helm.reads.functions import VERB
from chartlint.helm.reads.shapes import UNKNOWN, MapShape, Shape, Usage, one
from chartlint.model.data import children, dig, list_at, text_at
from chartlint.template.actions import values_mentioned
from chartlint.template.syntax import HOLE, Template, Tree, parse

_NEVER_TEMPLATES = re.compile(r"templates/.*|values\.yaml|values\.schema\.json|Chart\.yaml|(README|CHANGELOG)\.md.*")


def usage_of(chart: Chart, texts: Iterable[str]) -> Usage:
    """`texts` are the templates within the values, both the chart's own and those given."""
    values = Usage()
    try:
        _follow_templates(chart, texts, values)
    except (TooComplexError, RecursionError):
        return Usage(whole=True)
    for keys, member in chart.tree():
        for path in _read_by_helm(keys, member):
            values.reach(*path).whole = True
    return values


def templates_in(value: Any) -> Iterator[str]:
    if isinstance(value, str) and ("{{" in value or ".Values" in value):
        yield value
    for key, child in children(value):
        yield from templates_in(key)
        yield from templates_in(child)


def _follow_templates(chart: Chart, texts: Iterable[str], values: Usage) -> None:
    contexts = dict(_contexts(chart, (), chart.name, values))
    files: dict[str, Template] = {}
    rendered: dict[str, Shape] = {}
    for keys, member in chart.tree():
        for name in sorted(member.files):
            is_partial = posixpath.basename(name).startswith("_")
            if name.startswith("templates/") and (is_partial or not member.is_library):
                path = f"{chart.name}/{helm_path(keys, name)}"
                files[path] = parse(member.source(name).text)
                if not is_partial:
                    rendered[path] = contexts[keys]
    if not all(template.is_valid for template in files.values()):
        raise TooComplexError

    strings = [text for template in files.values() for action in template.actions for text in action.strings]
    quoted = (VERB.sub(HOLE, text) for text in strings if "{{" in text or ".Values" in text)
    embedded = []
    for text in sorted({*texts, *quoted, *_templates_in_files(chart)}):
        if (template := parse(text)).is_valid:
            embedded.append(template)
        if not (template.is_valid and template.actions):
            # The text is not a template as it stands, but it may become part of one.
            for keys, mention in product(contexts, filter(None, values_mentioned(text))):
                values.reach(*keys, *mention).whole = True

    # Of two definitions of a name, which one holds depends on the subcharts that are switched on.
    named: dict[str, list[Tree]] = {name: [template] for name, template in files.items()}
    for template in dict.fromkeys([*files.values(), *embedded]):
        for definition in template.definitions:
            named.setdefault(definition.name, []).append(definition)
    complete = not any(_missing_subcharts(member) for _, member in chart.tree())
    order = sorted(rendered, key=lambda path: (path.count("/"), path), reverse=True)
    ValueFlow(named, embedded, complete=complete).run([(files[path], rendered[path]) for path in order])


def _contexts(chart: Chart, keys: Keys, top: str, values: Usage) -> Iterator[tuple[Keys, Shape]]:
    """The `.` of the templates of this chart and of each below it."""
    below: dict[Keys, Shape] = {}
    for key, (_, subchart) in chart.keyed_subcharts.items():
        below.update(_contexts(subchart, (*keys, key), top, values))
    fields = {
        "Values": one(values.reach(*keys)),
        "Subcharts": one(MapShape({key: below[*keys, key] for key in chart.keyed_subcharts})),
        "Template": one(MapShape({"BasePath": one(f"{top}/{helm_path(keys, 'templates')}"), "Name": UNKNOWN})),
    }
    yield (
        keys,
        one(MapShape(fields | dict.fromkeys(("Chart", "Release", "Capabilities", "Files"), UNKNOWN), is_context=True)),
    )
    yield from below.items()


def _templates_in_files(chart: Chart) -> Iterator[str]:
    charts = {member for _, member in chart.tree()}
    if any(b"Files" in data for member in charts for name, data in member.files.items() if not name.endswith(".md")):
        for member in charts:
            for name, data in member.files.items():
                if b"{{" in data and not _NEVER_TEMPLATES.fullmatch(name):
                    yield member.source(name).text


def _missing_subcharts(chart: Chart) -> list[str]:
    return [dependency.key for dependency in chart.dependencies if dependency.key not in chart.keyed_subcharts]


def _read_by_helm(keys: Keys, chart: Chart) -> Iterator[Keys]:
    yield *keys, "global"  # often set alike for many charts, of which only some read it
    yield from ((*keys, key) for key in _missing_subcharts(chart))
    for dependency in chart.dependencies:
        entry = dig(chart.metadata, "dependencies", dependency.index)
        for condition in filter(None, map(str.strip, dependency.condition.split(","))):
            yield *keys, *condition.split(".")
        for tag in dependency.tags:
            yield from (("tags", tag), (*keys, "tags", tag))
        for imported in list_at(entry, "import-values"):
            path = f"exports.{imported}" if isinstance(imported, str) else text_at(imported, "child")
            yield *keys, dependency.key, *filter(None, path.split("."))
