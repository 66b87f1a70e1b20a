"""Where each field of a built object was last set.

kustomize tells which file an object came from, but not which patches changed it. So a field is looked for in the
patches that may apply to the object, last first, and then in its own file. The first place with the built value wins.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from chartlint.documents.fragment import Fragment, SourceSpan, fragments_of
from chartlint.documents.source import Source
from chartlint.kube.objects import objects_in
from chartlint.kustomize import fields
from chartlint.kustomize.builder import Build, BuildOutput, match_score
from chartlint.kustomize.edits import spec_key
from chartlint.kustomize.patches import Patch, patches_of
from chartlint.kustomize.planner import PlanEntry, PlanLevel
from chartlint.kustomize.tree import join
from chartlint.model.data import KeyPath, as_text, dig, has, leaves, list_at, text_at
from chartlint.model.location import Location
from chartlint.model.secrets import conceal

_IDENTITY = (("apiVersion",), ("kind",), ("metadata", "name"))
_LITERALS = re.compile(r"""literals["']?\s*:""", re.I)


@dataclass(frozen=True)
class FieldOrigin:
    """What a patch writes to a field."""

    patch: Patch
    span: SourceSpan
    value: Any


@dataclass(frozen=True)
class Provenance:
    build: Build
    edit: Callable[[KeyPath], SourceSpan]  # locates a field in the spec that the edits came from

    def of_entry(self, entry: PlanEntry) -> SourceSpan:
        if not entry.file:
            return self.edit((*map(spec_key, entry.path[:1]), *entry.path[1:]))
        source = self.build.tree.source(entry.file)
        span = fragments_of(source)[0].span(entry.path) if source.documents else SourceSpan.of_file(source)
        is_secret = entry.path[:1] == ("secretGenerator",)
        return with_secrets_masked(span, is_value="literals" in entry.path[:-1]) if is_secret else span

    def of_field(self, output: BuildOutput, path: KeyPath) -> SourceSpan:
        span = self._last_set(output, path)
        is_secret = output.body.get("kind") == "Secret" and len(path) > 1 and path[0] in ("data", "stringData")
        return with_secrets_masked(span, is_value=True) if is_secret and has(output.body, path) else span

    def _last_set(self, output: BuildOutput, path: KeyPath) -> SourceSpan:
        while not has(output.body, path):
            path = path[:-1]
        if generated := self._generated(output, path):
            return generated
        fragment, prefix, written = self._original(output)
        own = _align(written, output.body, path)
        unpatched = fragment.span((*prefix, *(own or path))) if fragment else self.of_entry(PlanEntry(output.file))
        # A patch may add to a map, but the map is where it was first written.
        if path in _IDENTITY or (own is not None and isinstance(dig(output.body, *path), dict)):
            return unpatched
        value = dig(output.body, *path)
        if path == ("metadata", "namespace") and (moved := self._transformed(output, path)):
            return moved
        patched = [(origin.span, origin.value) for origin in self.patched(output.body, written, output.file, path)]
        candidates = [*patched, *([(unpatched, dig(written, *own))] if own is not None else [])]
        producer = next((span for span, text in candidates if _may_produce(text, value)), None)
        return producer or self._transformed(output, path) or (candidates[0][0] if candidates else unpatched)

    def files_of(self, output: BuildOutput) -> set[str]:
        """The repository files that affect the object."""
        written = self._original(output)[2]
        paths = [output.file, *(level.file for level in self._levels(output))]
        paths += [path for _, _, path in self._generator_files(output)]
        patches = (patch for patch in self._patches if patch.source and output.file in patch.scope)
        files = {patch.source.file for patch in patches if patch.source and patch.documents_for(output.body, written)}
        return files | {self.build.tree.files[path] for path in paths if path in self.build.tree.files}

    def is_shared(self, output: BuildOutput, path: KeyPath) -> bool:
        """Whether the field comes only from patches that are meant for many objects."""
        written = self._original(output)[2]
        patches = [origin.patch for origin in self.patched(output.body, written, output.file, path)]
        return bool(patches) and all(patch.is_for_many for patch in patches) and not has(written, path)

    def patched(self, built: Any, written: Any, file: str, path: KeyPath) -> Iterator[FieldOrigin]:
        """Each patch that writes the field, last first."""
        for patch in reversed(self._patches):
            if file and file not in patch.scope:
                continue
            for index in reversed(patch.documents_for(built, written)):
                value = patch.values[index]
                inner = _in_operations(value, built, path) if isinstance(value, list) else _align(value, built, path)
                if inner is not None:
                    yield FieldOrigin(patch, self._in_patch(patch, index, inner), dig(value, *inner))

    @cached_property
    def _patches(self) -> list[Patch]:
        return patches_of(self.build.tree, self.build.plan)

    def _levels(self, output: BuildOutput) -> list[PlanLevel]:
        return [level for level in reversed(self.build.plan.levels) if output.file in level.scope]

    def _original(self, output: BuildOutput) -> tuple[Fragment | None, KeyPath, Any]:
        """The object in its own file."""
        if output.file not in self.build.plan.resources:
            return None, (), {}
        fragments = fragments_of(self.build.tree.source(output.file))
        found = [(fragment, prefix, body) for fragment in fragments for prefix, body in objects_in(fragment.value)]
        return max(found, key=lambda candidate: match_score(candidate[2], output.body), default=(None, (), {}))

    def _in_patch(self, patch: Patch, index: int, inner: KeyPath) -> SourceSpan:
        if patch.source:
            return fragments_of(patch.source)[index].span(inner)
        if not isinstance(patch.inline, str):
            return self.of_entry(PlanEntry(patch.entry.file, (*patch.inline_path, *inner)))
        text = self.of_entry(PlanEntry(patch.entry.file, patch.inline_path))
        fragments = text.embedded()
        return fragments[index].span(inner) if index < len(fragments) else text

    def _generators(self, output: BuildOutput) -> Iterator[tuple[PlanLevel, KeyPath]]:
        key = {"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}.get(text_at(output.body, "kind"), "")
        name = text_at(output.body, "metadata", "name")
        if not key:
            return
        for level in self._levels(output):
            named = {index: text_at(generator, "name") for index, generator in enumerate(list_at(level.data, key))}
            fitting = [index for index in named if named[index] and named[index] in name]
            index = max(fitting, key=lambda index: len(named[index]), default=None)
            if index is not None and (level.file == output.file or dig(level.data, key, index, "behavior")):
                yield level, (key, index)

    def _generator_files(self, output: BuildOutput) -> Iterator[tuple[KeyPath, str, str]]:
        """Each file's field, the key that it fills, and its path."""
        for level, generator in self._generators(output):
            for field in fields.file_fields(level.data):
                if field[:2] == generator:
                    key, file = fields.split_key(field, dig(level.data, *field))
                    if (path := join(level.directory, file)) in self.build.tree.files:
                        yield field, key.removesuffix("=") or posixpath.basename(file), path

    def _generated(self, output: BuildOutput, path: KeyPath) -> SourceSpan | None:
        key = str(path[1]) if len(path) == 2 and path[0] in ("data", "binaryData") else None
        if key and (span := self._generated_entry(output, key)):
            return span
        if output.file in self.build.plan.resources or (path and path not in _IDENTITY and path[0] != "data"):
            return None
        generators = [PlanEntry(level.file, (*generator, "name")) for level, generator in self._generators(output)]
        return self.of_entry(generators[-1]) if generators else None

    def _generated_entry(self, output: BuildOutput, key: str) -> SourceSpan | None:
        """Where a generator gets the value of `key`: a literal, a file, or a line of an env file."""
        for level, generator in self._generators(output):
            for index, literal in enumerate(list_at(level.data, *generator, "literals")):
                if as_text(literal).startswith(f"{key}="):
                    return self.of_entry(PlanEntry(level.file, (*generator, "literals", index)))
        for field, name, file in self._generator_files(output):
            source = self.build.tree.source(file)
            if "files" in field and name == key:
                return SourceSpan.of_file(source)
            if "files" not in field and (start := f"\n{source.text}".find(f"\n{key}=")) >= 0:
                line = (start, start + len(source.text[start:].partition("\n")[0]))
                return SourceSpan(source, line, line)
        return None

    def _transformed(self, output: BuildOutput, path: KeyPath) -> SourceSpan | None:
        """Fields that a kustomization sets without a patch."""
        value = as_text(dig(output.body, *path))
        if not value:
            return None
        for level in self._levels(output):
            for field, text in ((field, as_text(leaf)) for field, leaf in leaves(level.data)):
                if text and _sets(field, text, path, value):
                    return self.of_entry(PlanEntry(level.file, field))
        return None


def _sets(field: KeyPath, text: str, path: KeyPath, value: str) -> bool:
    match field:
        case ("namespace",):
            return path[-1] == "namespace" and text == value
        case ("images", _, "newName" | "newTag" | "digest"):
            return path[-1] == "image" and text in value
        case ("commonLabels" | "commonAnnotations", key) | ("labels", _, "pairs", key):
            return path[-1] == key and text == value
        case ("replacements", _, "targets", _, "fieldPaths", _):
            return text == ".".join(map(str, path))
    return False


def _may_produce(written: Any, built: Any) -> bool:
    """Whether the source value can produce the built one. Text with a variable can produce anything."""
    if isinstance(built, dict | list):
        return type(written) is type(built)
    return bool(written == built or as_text(written) == as_text(built) != "" or "${" in as_text(written))


def _align(written: Any, built: Any, path: KeyPath) -> KeyPath | None:
    """The path in `written` of what is at `path` in `built`. Lists are merged and added to, so indices shift."""
    aligned: list[str | int] = []
    for step in path:
        built = dig(built, step)
        if isinstance(step, int) and isinstance(written, list):
            name = dig(built, "name")
            same = [at for at, item in enumerate(written) if item == built or (name and dig(item, "name") == name)]
            step = same[0] if same and step not in same else step
        if not has(written, (step,)):
            return None
        written = dig(written, step)
        aligned.append(step)
    return tuple(aligned)


def _in_operations(operations: list[Any], built: Any, path: KeyPath) -> KeyPath | None:
    """Like `_align`, for a JSON patch."""
    for index in reversed(range(len(operations))):
        operation = operations[index]
        pointer = [part.replace("~1", "/").replace("~0", "~") for part in text_at(operation, "path").split("/")[1:]]
        fits = all(
            part == str(step) or (part == "-" and isinstance(step, int))
            for part, step in zip(pointer, path, strict=False)
        )
        if not fits or dig(operation, "op") not in ("add", "replace") or len(pointer) > len(path):
            continue
        inner = _align(dig(operation, "value"), dig(built, *path[: len(pointer)]), path[len(pointer) :])
        if inner is not None:
            return (index, "value", *inner)
    return None


@dataclass(frozen=True)
class _Concealing(Source):
    """Masks a Secret's values where they do not look secret: in generators, their files, and patches."""

    is_value: bool = False

    def location_between(self, start: int, end: int, *, secret: bool = False) -> Location:
        location = super().location_between(start, end, secret=secret)
        if self.is_value:
            return replace(location, snippet=conceal(location.snippet, location.column - 1))
        literals = _LITERALS.search(location.snippet)
        return replace(location, snippet=conceal(location.snippet, literals.end())) if literals else location


def with_secrets_masked(span: SourceSpan, *, is_value: bool) -> SourceSpan:
    """The same span, with the literals on its line masked. With `is_value`, the span itself is masked too."""
    source = span.source
    return replace(span, source=_Concealing(source.file, source.text, source.member, is_value))
