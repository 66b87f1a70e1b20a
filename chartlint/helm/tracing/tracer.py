"""Turns the pointers of one release into locations in files."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from chartlint.documents.reader import Document, read_one
from chartlint.documents.source import extent
from chartlint.documents.text import YamlError
from chartlint.helm import manifest
from chartlint.helm.chart import Keys
from chartlint.helm.errors import CannotRenderError
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RenderRequest
from chartlint.helm.result import Render
from chartlint.helm.tracing.flow import Flow
from chartlint.helm.tracing.marks import MarkedOutput, marked
from chartlint.helm.tracing.sources import FieldSource, ValueSources, helper_line, values_used
from chartlint.model.data import KeyPath, as_text, dig, dotted, map_at
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import BrokenOutput, ChartField, ChartLine, Field, Pointer, Value
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.secrets import conceal, is_secret_path, secret_values
from chartlint.template.syntax import Action


class Tracer:
    def __init__(
        self,
        renderer: Renderer,
        request: RenderRequest,
        render: Render,
        pointers: Iterable[Pointer],
        flow: Flow | None = None,
    ) -> None:
        """It needs all the pointers at the start, so that one more run of helm serves them all.

        Actions are compared by identity, so a caller that works with them passes its own `flow`.
        """
        self._request, self._render, self._chart = request, render, request.chart
        self._flow, self._value_sources = flow or Flow(request.chart), ValueSources(request)
        self._outputs = self._marked_outputs(renderer, sorted(set(filter(None, map(_template_of, pointers)))))

    def locate(self, pointer: Pointer) -> Trace:
        match pointer:
            case Location():
                return Trace(pointer)
            case ChartField(path):
                return Trace(self._chart.source("Chart.yaml").field(path))
            case Value(path, secret):
                return self._value(path, secret=secret)
            case ChartLine(file):
                return Trace(self._line(pointer), self._chosen_at(self._chart.owner_of(file)[0]))
            case BrokenOutput(file):
                return Trace(self._broken_output(file), self._chosen_at(self._chart.owner_of(file)[0]))
            case Field(resource, path):
                location, *sources = self._field(resource.as_built, (*resource.origin.prefix, *path))
                return Trace(location, self._chosen_at(self._chart.owner_of(resource.origin.file)[0]), tuple(sources))

    def actions_at(self, pointer: Field | BrokenOutput) -> list[Action]:
        """The actions that ran on the lines of a field, or where the output breaks. Some wrote nothing."""
        file = _template_of(pointer)
        template, output = self._flow.template(file), self._outputs.get(file)
        span = output and (self._span(pointer, output) if isinstance(pointer, Field) else _broken_span(output))
        if not output or not span:
            return template.actions  # without the marks, any of them may have
        offsets = dict.fromkeys(segment.template for segment in output.segments_on_lines(*span) if segment.is_action)
        return list(filter(None, map(template.action_at, offsets)))

    def clauses_around(self, at: Field) -> list[Action]:
        file = _template_of(at)
        template, output = self._flow.template(file), self._outputs.get(file)
        if not output or not (span := self._span(at, output)):
            return template.actions
        return list(template.clauses_at(output.segment_at(span[0]).template))

    def _span(self, at: Field, output: MarkedOutput) -> tuple[int, int] | None:
        if not (found := self._document_of(at.resource.as_built, output)):
            return None
        base, document = found
        position = document.nearest((*at.resource.origin.prefix, *at.path))
        return base + (position.key or position.value).start, base + position.value.end

    def _marked_outputs(self, renderer: Renderer, files: list[str]) -> dict[str, MarkedOutput | None]:
        if not files:
            return {}
        # Two aliases of one subchart share its files, and so their marks.
        sources = {file: self._flow.template(file).source for file in files}
        tags = {source: str(number) for number, source in enumerate(sources.values())}
        edits = {
            file: marked(self._flow.template(file), self._chart.owner_of(file)[2], tags[sources[file]])
            for file in files
        }
        try:
            dump = renderer.dump(replace(self._request, chart=self._chart.with_files(edits)), self._render.assumptions)
        except CannotRenderError:
            return {}
        return {file: MarkedOutput.within(dump, f"{self._chart.name}/{file}", tags[sources[file]]) for file in files}

    def _chosen_at(self, keys: Keys) -> Location | None:
        """Nobody edits a packaged or downloaded dependency; they edit the line that chooses it."""
        chart = self._chart
        for key in keys:
            dependency, subchart = chart.keyed_subcharts[key]
            if dependency and subchart.is_fetched and chart.location.member is None:
                line = chart.location_of(dependency, "version")
                return replace(line, label=f"brings in {subchart.name} {subchart.version}")
            chart = subchart
        return None

    def _value(self, path: KeyPath, *, secret: bool = False) -> Trace:
        if setting := self._value_sources.of(path):
            location = setting.layer.locate(setting.path)
            text = as_text(dig(setting.layer.data, *setting.path))
            secret = secret or is_secret_path(path)
            if text and (secret or text in secret_values(self._render.values, self._render.resources)):
                location = replace(location, snippet=conceal(location.snippet, location.column - 1))
        else:
            # It is set nowhere, so this is where it would go.
            own = self._chart.source("values.yaml" if "values.yaml" in self._chart.files else "Chart.yaml")
            location = replace(self._request.layers[-1].locate(()) if self._request.layers else own.line(1), snippet="")
        if self._value_sources.is_set_by_flag(path):
            location = replace(location, label=f"--set overrides {dotted(path)}")
        return Trace(location, self._chosen_at(setting.keys) if setting else None)

    def _line(self, site: ChartLine) -> Location:
        template = self._flow.template(site.file)
        action = self._flow.action_at(site) if site.column else None
        if not action:
            return template.source.line(site.line)
        return template.source.location_between(max(action.start, template.source.offset(site.line)), action.end)

    def _field(self, resource: Resource, path: KeyPath) -> list[Location]:
        file = resource.origin.file
        source = self._flow.template(file).source
        if resource.role is ResourceClass.CRD:
            return [source.field(path, resource.origin.document)]
        output = self._outputs.get(file)
        found = self._document_of(resource, output) if output else None
        if not output or not found:
            return [self._by_search(file, path)]
        base, document = found
        start, end = (base + offset for offset in extent(document, path))
        key = document.nearest(path).key
        written = FieldSource(
            path, dig(document.value, *path), bool(key and output.segment_at(base + key.start).is_action)
        )
        offsets = [segment.template for segment in output.segments_between(start, end) if segment.is_action]
        actions = list(filter(None, map(self._flow.template(file).action_at, offsets)))
        return [self._location(file, output, start, end), *self._sources(actions, written)]

    def _document_of(self, resource: Resource, output: MarkedOutput) -> tuple[int, Document] | None:
        """The same object in the marked render. If names are random, its position among its kind decides."""

        def alike(other: Resource) -> bool:
            return (other.origin.file, other.kind, other.role) == (resource.origin.file, resource.kind, resource.role)

        counterparts = [
            (counterpart, offset, document)
            for offset, document in _documents(output)
            if isinstance(document, Document)
            for counterpart in manifest.resources_of(document.value, resource.origin.file, 0)
            if alike(counterpart)
        ]
        peers = list(filter(alike, self._render.resources))
        if any(counterpart.name == resource.name for counterpart, _, _ in counterparts):
            counterparts = [counterpart for counterpart in counterparts if counterpart[0].name == resource.name]
            peers = [peer for peer in peers if peer.name == resource.name]
        rank = peers.index(resource)
        return counterparts[rank][1:] if rank < len(counterparts) else None

    def _location(self, file: str, output: MarkedOutput, start: int, end: int) -> Location:
        template = self._flow.template(file)
        first, last = output.segment_at(start), output.segment_at(max(start, end - 1))
        closing = template.action_at(last.template) if last.is_action else None
        begins = first.template + (0 if first.is_action else start - first.output)
        return template.source.location_between(begins, closing.end if closing else last.template + end - last.output)

    def _sources(self, actions: list[Action], written: FieldSource) -> Iterator[Location]:
        if not actions:
            return
        keys = self._chart.owner_of(actions[0].template.name)[0]
        if line := next(filter(None, (helper_line(self._flow, action, written) for action in actions)), None):
            template = line.helper.template
            yield replace(
                template.source.location_between(line.start, line.end), label=f"from the helper {line.helper.name}"
            )
            if line.start != line.helper.start:
                actions = template.actions_between(line.start + 1, line.end)
        for path in values_used(self._flow, actions, map_at(self._render.values, *keys), written):
            if self._value_sources.of((*keys, *path)) and not self._value_sources.is_set_by_flag((*keys, *path)):
                key = dotted((*keys, *path))
                yield replace(self._value((*keys, *path)).location, label=f"from the value {key}", value_key=key)

    def _broken_output(self, file: str) -> Location:
        output, source = self._outputs.get(file), self._flow.template(file).source
        if not output or (at := _first_break(output)) is None:
            return source.line(1)
        location = self._location(file, output, at, at + 1)
        return location if output.segment_at(at).is_action else source.line(location.line)

    def _by_search(self, file: str, path: KeyPath) -> Location:
        """The last resort, for an object that the marked render lacks, such as one that is there by chance."""
        template = self._flow.template(file)
        key = re.search(rf"^[ -]*{re.escape(str(path[-1]))}:", template.masked, re.M) if path else None
        return template.source.line(template.text.count("\n", 0, key.start()) + 1 if key else 1)


def _template_of(pointer: Pointer) -> str:
    if isinstance(pointer, Field) and pointer.resource.as_built.role is not ResourceClass.CRD:
        return pointer.resource.origin.file
    return pointer.file if isinstance(pointer, BrokenOutput) else ""


def _documents(output: MarkedOutput) -> Iterator[tuple[int, Document | int]]:
    """Each document with its offset; for invalid YAML, the offset of the error in place of the document."""
    for offset, text in manifest.split(output.text):
        try:
            yield offset, read_one(text)
        except YamlError as error:
            yield offset, sum(len(line) + 1 for line in text.split("\n")[: error.line - 1]) + error.column - 1


def _first_break(output: MarkedOutput) -> int | None:
    for base, document in _documents(output):
        offset = document if isinstance(document, int) else _decode_error(document)
        if offset is not None:
            return min(base + offset, len(output.text.rstrip()) - 1)
    return None


def _broken_span(output: MarkedOutput) -> tuple[int, int] | None:
    """With the line before, since a parser often notices an error one line late."""
    if (at := _first_break(output)) is None:
        return None
    return len(output.text[: output.text.rfind("\n", 0, at) + 1].rstrip()), at + 1


def _decode_error(document: Document) -> int | None:
    """Where a document breaks the shape that Helm reads from every one: its type, name and annotations."""
    value: Any = document.value
    maps: list[KeyPath] = [(), ("metadata",), ("metadata", "annotations")]
    texts: list[KeyPath] = [("apiVersion",), ("kind",), ("metadata", "name")]
    texts += [("metadata", "annotations", key) for key in map_at(value, "metadata", "annotations")]
    decode_errors = [path for path in maps if not isinstance(dig(value, *path), dict | None)]
    decode_errors += [path for path in texts if isinstance(dig(value, *path), dict | list)]
    return document.nearest(decode_errors[0]).value.start if decode_errors else None
