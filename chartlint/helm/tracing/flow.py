"""Follows what feeds an action through the files and helpers of a chart."""

from collections.abc import Collection, Iterator
from functools import cached_property

from chartlint.helm.chart import Chart, helm_path
from chartlint.model.pointer import ChartLine
from chartlint.template.actions import feeding
from chartlint.template.syntax import Action, Template, Tree


class Flow:
    def __init__(self, chart: Chart) -> None:
        self._chart = chart
        self._templates: dict[str, Template] = {}

    def template(self, file: str) -> Template:
        if file not in self._templates:
            _, owner, name = self._chart.owner_of(file)
            self._templates[file] = Template(owner.source(name), file)
        return self._templates[file]

    def templates_with(self, *words: bytes) -> Iterator[Template]:
        for keys, chart in self._chart.tree():
            for name, data in chart.files.items():
                if name.startswith("templates/") and any(word in data for word in words):
                    yield self.template(helm_path(keys, name))

    def action_at(self, site: ChartLine) -> Action | None:
        template = self.template(site.file)
        return template.action_at(template.offset(site.line, site.column))

    def feeding(self, *starts: Action, conditions: bool = False, without: Collection[Tree] = ()) -> list[Action]:
        """Calls of the helpers and files in `without` are not followed."""

        def called(action: Action) -> list[Action]:
            return [inner for tree in self.trees_called(action) if tree not in without for inner in tree.actions]

        return feeding(starts, called, conditions=conditions)

    def helpers_called(self, action: Action) -> list[Action]:
        return [self._helpers[name] for name in action.helpers_called if name in self._helpers]

    def trees_called(self, action: Action) -> list[Tree]:
        keys = self._chart.owner_of(action.template.name)[0]
        return [*self.helpers_called(action), *(self.template(helm_path(keys, name)) for name in action.files_called)]

    def depends_on_lookup(self, start: Action) -> bool:
        return any(action.calls("lookup") for action in self.feeding(start, conditions=True))

    @cached_property
    def _helpers(self) -> dict[str, Action]:
        """Of two definitions, Helm keeps the one with the shortest path, then the first by file name."""
        templates = sorted(self.templates_with(b"define", b"block"), key=lambda file: (file.name.count("/"), file.name))
        return {helper.name: helper for template in reversed(templates) for helper in reversed(template.definitions)}
