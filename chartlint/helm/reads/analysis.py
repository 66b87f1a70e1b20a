"""All that a chart and its subcharts can read of the values."""

import contextlib
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any

from chartlint.helm.chart import Chart, Keys, helm_path
from chartlint.helm.reads.flow import TooIntricateError, ValueFlow
from chartlint.helm.reads.functions import VERB
from chartlint.helm.reads.shapes import UNKNOWN, MapShape, Shape, one
from chartlint.helm.reads.usage import Usage
from chartlint.model.data import children, dig, list_at, text_at
from chartlint.template.syntax import HOLE, TemplateSyntaxError, Tree, parse

_MENTION = re.compile(r"\.Values((?:\.\w+)+)")
_NEVER_TEMPLATES = re.compile(r"templates/.*|values\.yaml|values\.schema\.json|Chart\.yaml|(README|CHANGELOG)\.md.*")


def usage_of(chart: Chart, texts: Iterable[str]) -> Usage:
    """`texts` are the templates within the values, both the chart's own and those given."""
    values = Usage()
    try:
        _follow_templates(chart, texts, values)
    except (TemplateSyntaxError, TooIntricateError, RecursionError):
        return Usage(whole=True)
    for keys, each in chart.tree():
        for path in _read_by_helm(keys, each):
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
    files: dict[str, Tree] = {}
    rendered: dict[str, Shape] = {}
    for keys, each in chart.tree():
        for name in sorted(each.files):
            is_partial = posixpath.basename(name).startswith("_")
            if name.startswith("templates/") and (is_partial or not each.is_library):
                path = f"{chart.name}/{helm_path(keys, name)}"
                files[path] = parse(each.source(name).text)
                if not is_partial:
                    rendered[path] = contexts[keys]

    quoted = (VERB.sub(HOLE, text) for tree in files.values() for text in tree.quoted)
    embedded = []
    for text in sorted({*texts, *quoted, *_templates_in_files(chart)}):
        tree = Tree()
        with contextlib.suppress(TemplateSyntaxError):
            tree = parse(text)
        embedded.append(tree)
        if "{{" not in text or not (tree.body or tree.definitions):
            _note_mentions(text, (values.reach(*keys) for keys in contexts))

    # Of two definitions of a name, which one holds depends on the subcharts that are switched on.
    named = {name: [tree] for name, tree in files.items()}
    for tree in dict.fromkeys([*files.values(), *embedded]):
        for name, definition in tree.definitions:
            named.setdefault(name, []).append(definition)
    complete = not any(_missing_subcharts(each) for _, each in chart.tree())
    order = sorted(rendered, key=lambda path: (path.count("/"), path), reverse=True)
    ValueFlow(named, embedded, complete=complete).run([(files[path], rendered[path]) for path in order])


def _note_mentions(text: str, scopes: Iterable[Usage]) -> None:
    """For a text that is no template as it stands, but may become part of one."""
    for scope in scopes:
        for path in _MENTION.findall(text):
            scope.reach(*path.split(".")[1:]).whole = True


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
    charts = {each for _, each in chart.tree()}
    if any(b"Files" in data for each in charts for name, data in each.files.items() if not name.endswith(".md")):
        for each in charts:
            for name, data in each.files.items():
                if b"{{" in data and not _NEVER_TEMPLATES.fullmatch(name):
                    yield each.source(name).text


def _missing_subcharts(chart: Chart) -> list[str]:
    keys = (dependency.alias or dependency.name for dependency in chart.dependencies)
    return [key for key in keys if key not in chart.keyed_subcharts]


def _read_by_helm(keys: Keys, chart: Chart) -> Iterator[Keys]:
    yield *keys, "global"  # often set alike for many charts, of which only some read it
    yield from ((*keys, key) for key in _missing_subcharts(chart))
    for dependency in chart.dependencies:
        entry = dig(chart.metadata, "dependencies", dependency.index)
        for condition in filter(None, map(str.strip, text_at(entry, "condition").split(","))):
            yield *keys, *condition.split(".")
        for tag in list_at(entry, "tags"):
            yield from (("tags", str(tag)), (*keys, "tags", str(tag)))
        for imported in list_at(entry, "import-values"):
            path = f"exports.{imported}" if isinstance(imported, str) else text_at(imported, "child")
            yield *keys, dependency.alias or dependency.name, *filter(None, path.split("."))
