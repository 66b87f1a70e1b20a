"""Runs the real kustomize on a private copy of what a build reads."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from chartlint.documents.reader import read_one
from chartlint.documents.text import YamlError
from chartlint.kube.objects import objects_in
from chartlint.kustomize.edits import Edits
from chartlint.kustomize.failures import diagnose
from chartlint.kustomize.planner import EDITS, BuildBlocker, Plan, PlanEntry, plan
from chartlint.kustomize.tree import FileTree, join
from chartlint.model.data import as_text, dig, list_at, map_at, text_at
from chartlint.model.errors import ChartlintError
from chartlint.model.unchecked import CheckFailedError
from chartlint.system import process, programs
from chartlint.system.cache import Cache, digest

_MOST_ATTEMPTS = 8
_SEPARATOR = re.compile(r"---\n(?<![^\n]---\n)")  # far quicker than with `^`
_UNSCALED = re.compile(r"resource with name (?P<name>\S+) does not match a config")
_UNMERGED = re.compile(r'Kind:"(?P<kind>\w+)".*? Name:"(?P<name>[^"]*)".*does not exist; cannot merge or replace')
_ORIGIN = "config.kubernetes.io/origin"


@dataclass(frozen=True)
class BuildOutput:
    """One built object."""

    text: str
    body: dict[str, Any]
    file: str  # in the tree: the file that holds it, or the kustomization that generates it


@dataclass(frozen=True, eq=False)
class Build:
    tree: FileTree
    plan: Plan
    outputs: tuple[BuildOutput, ...] = ()
    blockers: tuple[BuildBlocker, ...] = ()
    edits: Edits | None = None


@dataclass(frozen=True)
class Builder:
    cache: Cache
    seconds: float
    _runs: dict[str, tuple[str, str]] = field(default_factory=dict)  # clusters share most of their builds

    def build(self, tree: FileTree, directory: str, edits: Edits | None) -> Build:
        """Build as much as possible. What fails is reported and left out, so that it does not hide the rest."""
        found: list[BuildBlocker] = []
        skipped: frozenset[str] = frozenset()
        current = plan(tree, directory, edits)
        lenient = current.is_partial  # patches may be meant for what is left out
        for attempt in range(_MOST_ATTEMPTS):
            if attempt or lenient:
                current = plan(tree, directory, edits, skipped, lenient=lenient)
            if current.is_blocked:
                break
            text, error = self._run(current)
            while edits and edits.by_flux and _drop_unknown_field(error, current):
                text, error = self._run(current)
            while current.lacks_charts and _drop_unmatched_entry(error, current):
                text, error = self._run(current)
            if not error:
                outputs, cause = self._outputs(text, tree, current)
                if cause:
                    found.append(_unreadable(cause, current))
                    current.is_partial = True
                return Build(tree, current, outputs, (*current.blockers, *found), edits)
            blocker, broken_file = diagnose(error, tree, current)
            if lenient or not (blocker.is_unmatched and current.lacks_charts):
                found.append(blocker)
            if not broken_file and (lenient or not blocker.is_unmatched):
                break
            skipped, lenient = skipped | {broken_file}, True
        return Build(tree, current, (), (*current.blockers, *found), edits)

    @cached_property
    def program(self) -> tuple[Path, str]:
        """The path and version of kustomize. It is found at first use: a repository of charts needs no kustomize."""
        path = programs.find("kustomize")
        version = programs.version_of(path, ["version"], _environment(), self.cache)
        if re.search(r"\bv[1-4]\.", version):
            raise ChartlintError(
                f"{path} is older than kustomize 5, which Flux has: "
                "upgrade it, or take it off PATH and run `chartlint tools install`"
            )
        return path, version

    @property
    def gives_helm_its_namespace(self) -> bool:
        """From 5.8 on, an entry of `helmCharts` with no namespace gets that of its kustomization."""
        return not re.search(r"\bv5\.[0-7]\.", self.program[1])

    def _outputs(self, text: str, tree: FileTree, staged: Plan) -> tuple[tuple[BuildOutput, ...], str]:
        """The objects that can be read, and the reason if one cannot."""
        pieces = list(filter(None, _SEPARATOR.split(text)))
        outputs, cause = [], ""
        for piece, (body, origin, error) in zip(pieces, parse_built_objects(pieces, self.cache), strict=True):
            if body:
                outputs.append(BuildOutput(piece, body, _file_of(body, origin, tree, staged)))
            elif not cause:
                cause = error or "it is empty"
        return tuple(outputs), cause

    def _run(self, staged: Plan) -> tuple[str, str]:
        """The output and the error, one of them empty."""
        path, version = self.program
        files = (part for name, data in sorted(staged.files.items()) for part in (name, _digest_of(data)))
        key = self.cache.key(["kustomize", version, staged.directory, *files])
        if result := self._runs.get(key) or self.cache.get(key):
            return self._runs.setdefault(key, (result[0], result[1]))
        with process.private_directory() as temporary:
            root = temporary.resolve() / "tree"
            for name, data in staged.files.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(data)
            arguments = ["build", "--load-restrictor=LoadRestrictionsNone", str(root / staged.directory)]
            outcome = programs.run(path, arguments, _environment(), self.seconds)
        if outcome.succeeded:
            result = outcome.stdout.decode(errors="replace"), ""
        elif "Error: " in outcome.stderr:
            error = outcome.stderr[outcome.stderr.index("Error: ") :]
            result = "", error.replace(f"{root}/", "").replace(str(root), ".")
        else:
            raise CheckFailedError("kustomize crashed")
        self.cache.put(key, result)
        return self._runs.setdefault(key, result)


@lru_cache(maxsize=4096)  # builds share most of their files
def _digest_of(data: bytes) -> str:
    return digest([data])


def _file_of(body: Any, origin: dict[str, Any], tree: FileTree, staged: Plan) -> str:
    named = as_text(origin.get("path") or origin.get("configuredIn"))
    if origin.get("path") or text_at(origin, "configuredBy", "kind").endswith("Generator"):
        return join(staged.directory, named)
    # A JSON patch that replaces all annotations removes the origin annotation, and kustomize then names the patch.
    candidates = [
        (match_score(written, body), file)
        for file in staged.resources
        for document in tree.source(file).documents
        for _, written in objects_in(document.value)
        if written.get("kind") == body.get("kind")
        and as_text(dig(written, "metadata", "name")) in as_text(dig(body, "metadata", "name"))
    ]
    return max(candidates)[1] if candidates else named and join(staged.directory, named)


def match_score(written: Any, built: Any) -> tuple[bool, int, bool]:
    """How well a source object matches a built one, whose name may have gained a prefix or suffix."""
    own, name = (as_text(dig(body, "metadata", "name")) for body in (written, built))
    same_namespace = dig(written, "metadata", "namespace") == dig(built, "metadata", "namespace")
    return written.get("kind") == built.get("kind"), len(own) if own in name else -1, same_namespace


def _unreadable(cause: str, staged: Plan) -> BuildBlocker:
    root = next((level.file for level in staged.levels if level.directory == staged.directory), EDITS)
    return BuildBlocker(f"an object of its build cannot be read: {cause}", PlanEntry(root), is_certain=False)


def _drop_unknown_field(error: str, staged: Plan) -> bool:
    """Flux rewrites the root kustomization, which drops unknown fields that kustomize would reject."""
    unknown = re.match(r'Error: invalid Kustomization: json: unknown field "(.*)"', error)
    root = next((level.file for level in staged.levels if level.file and level.directory == staged.directory), None)
    if not (unknown and root):
        return False
    before = json.loads(staged.files[root])
    after = json.loads(staged.files[root], object_hook=lambda node: {k: node[k] for k in node if k != unknown[1]})
    staged.files[root] = json.dumps(after, ensure_ascii=False).encode()
    return bool(after != before)


def _drop_unmatched_entry(error: str, staged: Plan) -> bool:
    """An entry of `replicas`, or a generator that merges, fails without its object, which may be a chart's."""
    if found := _UNSCALED.search(error):
        key = "replicas"
    elif found := _UNMERGED.search(error):
        key = "secretGenerator" if found["kind"] == "Secret" else "configMapGenerator"
    else:
        return False
    for file in (level.file or join(level.directory, "kustomization.yaml") for level in staged.levels):
        data = json.loads(staged.files.get(file, b"{}"))
        if unmatched := [entry for entry in list_at(data, key) if dig(entry, "name") == found["name"]]:
            data[key].remove(unmatched[0])
            staged.files[file] = json.dumps(data, ensure_ascii=False).encode()
            return True
    return False


def _environment() -> dict[str, str]:
    # No staged path is remote. As a second safeguard, git may not use any protocol.
    return process.GO_MEMORY_SETTINGS | {"GIT_ALLOW_PROTOCOL": "none"}


class ParsedObject(NamedTuple):
    body: dict[str, Any]  # without the origin annotation; empty if it cannot be read
    origin: dict[str, Any]
    error: str = ""


# Builds share the bodies that they have in common.
_KNOWN: dict[str, ParsedObject] = {}


def parse_built_objects(texts: Sequence[str], cache: Cache) -> list[ParsedObject]:
    """Parse the objects that kustomize prints. Parsing is slow, so the results are cached."""
    if not all(text in _KNOWN for text in texts):
        key = cache.key(["printed", *texts])
        if not (read := cache.get(key)):
            cache.put(key, read := [_KNOWN.get(text) or _read(text) for text in texts])
        for text, printed in zip(texts, read, strict=True):
            _KNOWN.setdefault(text, ParsedObject(*printed))
    return [_KNOWN[text] for text in texts]


def _read(text: str) -> ParsedObject:
    try:
        body = map_at(read_one(text).value)
        annotations = map_at(body, "metadata", "annotations")
        note = annotations.pop(_ORIGIN, "")
        if note and not annotations:
            del body["metadata"]["annotations"]
        return ParsedObject(body, map_at(read_one(as_text(note)).value))
    except YamlError as error:
        return ParsedObject({}, {}, error.cause)
