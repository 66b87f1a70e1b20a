"""Finds every file that a kustomization reads, and stages a copy that can read nothing else.

kustomize fetches a URL in any field that holds a path, and follows `../` out of the tree. In the copy, every such field
names a staged file by a path that starts with a dot.
"""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from chartlint.documents.limits import excess_of
from chartlint.documents.reader import read_all, read_one
from chartlint.documents.source import Source
from chartlint.documents.text import LimitError, YamlError, decode
from chartlint.kube.objects import objects_in
from chartlint.kustomize import fields
from chartlint.kustomize.edits import Edits, apply_edits
from chartlint.kustomize.tree import SCANNED, FileTree, join
from chartlint.model.data import KeyPath, as_text, dig, list_at, map_at, text_at
from chartlint.model.location import Location
from chartlint.model.unchecked import UncheckedKind
from chartlint.model.unknown import UNKNOWN

_MOST_KUSTOMIZATIONS = 20_000
_DEEPEST = 100
_DEEPEST_SETTINGS = 3
_MOST_SETTINGS = 20_000
_ALIAS = re.compile(r"\*(?<=[\s\[,]\*)\w")
_HARMLESS_ALIASES = 16
REMOTE_BASE = "it names a remote base, which is never fetched"
_REMOTE_FILE = "it names a remote file, which is never fetched"
_STAND_IN = ".chartlint-stand-in"
EDITS = ""  # a file name that stands for what the caller added to the root, as Flux does from a Kustomization's spec


@dataclass(frozen=True)
class PlanEntry:
    """A field of a kustomization."""

    file: str
    path: KeyPath = ()


@dataclass(frozen=True)
class BuildBlocker:
    """Something that fails the build. If it is not certain, it is something that chartlint cannot follow."""

    message: str
    at: PlanEntry | Location
    is_certain: bool = True
    kind: UncheckedKind = UncheckedKind.UNSUPPORTED  # how it is reported if it is not certain
    is_unmatched: bool = False  # a patch found no object


@dataclass(frozen=True)
class PlanLevel:
    """One kustomization, as it applies at one point of the build."""

    file: str
    directory: str
    data: dict[str, Any]
    scope: frozenset[str]  # the files whose objects it sees


@dataclass(frozen=True)
class HelmChart:
    """An entry of `helmCharts`. kustomize never sees it: its objects come from files, if the tree has any."""

    at: PlanEntry
    directory: str  # of its kustomization
    settings: dict[str, Any]
    home: str  # where kustomize looks for the chart
    namespace: str  # that of the nearest kustomization that sets one
    is_repeated: bool = False  # the build reaches it by more than one path

    @property
    def output_directory(self) -> str:
        return join(self.directory, f".chartlint-chart-{self.at.path[-1]}")

    @property
    def values_files(self) -> list[str]:
        written = (self.settings.get("valuesFile"), *list_at(self.settings, "additionalValuesFiles"))
        return [join(self.directory, path) for path in written if isinstance(path, str) and path]


@dataclass
class Plan:
    directory: str
    files: dict[str, bytes] = field(default_factory=dict)  # the only files that kustomize sees
    levels: list[PlanLevel] = field(default_factory=list)  # in the order in which they apply
    resources: dict[str, PlanEntry] = field(default_factory=dict)  # each file of objects, and what lists it
    blockers: list[BuildBlocker] = field(default_factory=list)
    charts: list[HelmChart] = field(default_factory=list)
    lacks_charts: bool = False  # the objects of some of those are left out
    is_partial: bool = False  # some other objects are left out
    is_blocked: bool = False  # something that changes objects is missing, so what is left would be wrong


def plan(
    tree: FileTree, directory: str, edits: Edits | None, skipped: frozenset[str] = frozenset(), *, lenient: bool = False
) -> Plan:
    """Plan a build. If `lenient`, a patch may match nothing."""
    planner = _Planner(tree, Plan(directory), skipped, lenient, for_flux=bool(edits and edits.by_flux))
    planner.visit(directory, frozenset(), (), edits)
    return planner.plan


class _Planner:
    def __init__(self, tree: FileTree, plan: Plan, skipped: frozenset[str], lenient: bool, for_flux: bool) -> None:
        self.tree, self.plan, self.skipped, self.lenient, self.for_flux = tree, plan, skipped, lenient, for_flux
        self._settings_followed = 0

    def visit(
        self, directory: str, scope: frozenset[str], above: tuple[str, ...], edits: Edits | None, namespace: str = ""
    ) -> frozenset[str]:
        """Stage one kustomization. A component starts with the `scope` of what includes it."""
        file = self.tree.kustomization_in(directory)
        data = self._read(file) if file else {"resources": list(self._scan(directory, directory))}
        staged = fields.canonical(data)
        added = dict(edits.fields) if edits else {}
        if edits and edits.ignore_missing_components:
            components = map(as_text, list_at(added, "components"))
            added["components"] = [
                component if self.tree.is_directory(join(directory, component)) else "" for component in components
            ]
        here = PlanEntry(file or EDITS, () if file else ("path",))
        namespace = text_at(added, "namespace") or text_at(data, "namespace") or namespace
        inflated = self._stage_charts(staged, directory, here.file, namespace)
        scope |= set(inflated)

        for key in fields.INCLUDING:
            own = enumerate(list_at(data, key))
            listed = [(PlanEntry(file, (key, index)) if file else here, item) for index, item in own]
            listed += [(PlanEntry(EDITS, (key, index)), item) for index, item in enumerate(list_at(added, key))]
            kept = []
            for entry, written in listed:
                if path := self._included(directory, as_text(written), entry, above):
                    kept.append(_relative(path, directory))
                    inherited = scope if key == "components" else frozenset()
                    if path in self.tree.files:
                        scope |= {path}
                    else:
                        scope |= self.visit(path, inherited, (*above, directory), None, namespace)
            if listed:
                staged[key] = kept
        if inflated:
            staged["resources"] = [*list_at(staged, "resources"), *(_relative(path, directory) for path in inflated)]
        self._stage_files(staged, directory, here.file)
        self._stage_plugins(staged, directory, here.file)

        if file:
            scope |= {file}  # the origin of what it generates
            self.plan.levels.append(PlanLevel(file, directory, data, scope))
        if edits:
            self.plan.levels.append(PlanLevel(EDITS, directory, added, scope))
            apply_edits(staged, added, merges_images=edits.merges_images)
        if self.lenient:
            self._target_patches(staged, directory)
        if not above:
            staged["buildMetadata"] = ["originAnnotations"]
        self.plan.files[file or join(directory, "kustomization.yaml")] = _json(staged)
        return scope

    def _read(self, file: str) -> dict[str, Any]:
        source = self.tree.source(file)
        try:
            is_single = source.documents and source.text.count("---") < 2
            value = source.documents[0].value if is_single else read_one(decode(self.tree.read(file))).value
        except YamlError as error:
            self._block(error.cause, source.syntax_error(error), certain=not isinstance(error, LimitError))
            return {}
        if value is None and source.documents:
            # Flux rewrites the root kustomization, so it builds nothing where kustomize would fail.
            is_rewritten = self.for_flux and file == self.tree.kustomization_in(self.plan.directory)
            message = "kustomize reads only the first YAML document, which is empty"
            self._block(message, source.line(1), certain=not is_rewritten)
        if not isinstance(value, dict | None):
            self._block("a kustomization must be a map", PlanEntry(file))
            return {}
        data: dict[str, Any] = fields.canonical(value or {})
        return data

    def _scan(self, directory: str, root: str) -> Iterator[str]:
        """The resources that Flux finds in a directory that has no kustomization."""
        for path in self.tree.children(directory):
            if path in self.tree.files:
                if path.endswith(SCANNED):
                    yield _relative(path, root)
            elif self.tree.kustomization_in(path):
                yield _relative(path, root)
            else:
                yield from self._scan(path, root)

    def _included(self, directory: str, written: str, entry: PlanEntry, above: tuple[str, ...]) -> str | None:
        """The file or directory that an entry names, or None if the build cannot use it."""
        path = join(directory, written)
        if not written:
            return None
        if fields.is_remote(written):
            blocker = BuildBlocker(REMOTE_BASE, entry, False, UncheckedKind.EXTERNAL)
        elif path in self.skipped:
            self.plan.files.setdefault(path, b"")  # it counts as read, though nothing lists it now
            self.plan.is_partial = True
            return None
        elif path in self.tree.files and (excess := self._excess_of(path)):
            self.plan.files.setdefault(path, b"")
            blocker = BuildBlocker(f"{written} is left out: {excess}", entry, is_certain=False)
        elif path in self.tree.files:
            self.plan.files.setdefault(path, self.tree.read(path))
            self.plan.resources.setdefault(path, entry)
            return path
        elif path == directory or path in above:
            blocker = BuildBlocker(f"{written} includes this kustomization again, which forms a cycle", entry)
        elif len(above) > _DEEPEST or len(self.plan.levels) > _MOST_KUSTOMIZATIONS:
            blocker = BuildBlocker("it includes too many kustomizations", entry, is_certain=False)
        elif self.tree.kustomization_in(path):
            return path
        elif self.tree.is_directory(path):
            absence = self.tree.absence(join(path, "kustomization.yaml"))
            blocker = BuildBlocker(
                f"{written} has no kustomization.yaml", entry, absence.is_certain, UncheckedKind.EXTERNAL
            )
        else:
            blocker = self._missing(path, written, entry)
        self.plan.blockers.append(blocker)
        self.plan.is_partial = True
        self.plan.is_blocked |= entry.path[0] == "components"
        return None

    def _stage_files(self, data: Any, directory: str, file: str, within: KeyPath | None = None) -> None:
        for keys in fields.file_fields(data, of_plugin=within is not None):
            key, written = fields.split_key(keys, dig(data, *keys))
            path, entry = join(directory, written), PlanEntry(file, within or keys)
            if fields.holds_patch(keys, written):
                # kustomize treats text that is not a patch as a path, and would follow a `../` in it.
                path = join(directory, f"{_STAND_IN}-{len(self.plan.files)}")
                self.plan.files[path] = written.encode(errors="replace")
            elif fields.is_remote(written) or path not in self.tree.files:
                remote = BuildBlocker(_REMOTE_FILE, entry, False, UncheckedKind.EXTERNAL)
                self.plan.blockers.append(remote if fields.is_remote(written) else self._missing(path, written, entry))
                # A generator only copies such a file into one key, so the rest can be built without it.
                self.plan.is_blocked |= "files" not in keys
                key, path = key or f"{posixpath.basename(written)}=", join(directory, _STAND_IN)
                self.plan.files[path] = UNKNOWN.encode()
            elif excess := self._excess_of(path):
                self._block(f"{written} cannot be read: {excess}", entry, certain=False)
            else:
                self.plan.files.setdefault(path, self.tree.read(path))
            dig(data, *keys[:-1])[keys[-1]] = key + _relative(path, directory)

    def _stage_charts(self, data: dict[str, Any], directory: str, file: str, namespace: str) -> list[str]:
        """Takes `helmCharts` out of the kustomization, and returns the files that stand for their objects."""
        if self.for_flux or not list_at(data, "helmCharts"):
            return []
        home, inflated = join(directory, text_at(data.pop("helmGlobals", None), "chartHome") or "charts"), []
        for index, settings in enumerate(data.pop("helmCharts")):
            chart = HelmChart(PlanEntry(file, ("helmCharts", index)), directory, map_at(settings), home, namespace)
            others = [other for other in self.plan.charts if other.at != chart.at]
            self.plan.charts = [*others, replace(chart, is_repeated=len(others) < len(self.plan.charts))]
            self.plan.lacks_charts |= not self.tree.is_directory(chart.output_directory)
            objects = self.tree.children(chart.output_directory)
            self.plan.resources |= dict.fromkeys(objects, chart.at)
            inflated += objects
            for path in (path for path in (*objects, *chart.values_files) if path in self.tree.files):
                self.plan.files.setdefault(path, self.tree.read(path))
        data.setdefault("resources", [])
        return inflated

    def _stage_plugins(self, data: dict[str, Any], directory: str, file: str) -> None:
        """Built-in plugins name files too. Their settings go inline, so that kustomize reads what was checked here."""
        for key in fields.HELM:
            if data.get(key):
                self._block(
                    f"{key} is disabled in Flux and in chartlint", PlanEntry(file, (key,)), certain=self.for_flux
                )
        for key in fields.PLUGINS:
            inline = []
            for index, written in enumerate(list_at(data, key)):
                entry = PlanEntry(file, (key, index))
                for settings in self._plugin_settings(directory, as_text(written), entry):
                    runs_helm = text_at(settings, "kind") == "HelmChartInflationGenerator" and not self.for_flux
                    if runs_helm or text_at(settings, "apiVersion") != "builtin":
                        self._skip_plugin(entry)
                        continue
                    self._stage_files(settings, directory, file, entry.path)
                    inline.append(_json(settings).decode())
            if list_at(data, key):
                data[key] = inline

    def _skip_plugin(self, entry: PlanEntry) -> None:
        """A generator, such as KSOPS, only adds objects, so the rest can be built without it."""
        if self.for_flux:
            self._block("plugins are disabled in Flux and in chartlint", entry)
        elif entry.path[0] == "generators":
            self.plan.blockers.append(BuildBlocker("what this plugin generates is unknown", entry, is_certain=False))
            self.plan.is_partial = True
        else:
            self._block("kustomize plugins are never run", entry, certain=False)

    def _plugin_settings(self, directory: str, written: str, entry: PlanEntry, depth: int = 0) -> list[dict[str, Any]]:
        path = join(directory, written)
        nested = self.tree.kustomization_in(path) if depth < _DEEPEST_SETTINGS else None
        self._settings_followed += 1
        if self._settings_followed > _MOST_SETTINGS:
            self._block(f"its {entry.path[0]} include too many files", entry, certain=False)
            return []
        if nested and set(listing := self._read(nested)) <= {"apiVersion", "kind", "resources"}:
            self.plan.files.setdefault(nested, b"")
            items = map(as_text, list_at(listing, "resources"))
            return [settings for item in items for settings in self._plugin_settings(path, item, entry, depth + 1)]
        text = written if fields.is_inline(written) else ""
        if path in self.tree.files:
            self.plan.files.setdefault(path, self.tree.read(path))
            text = self.tree.source(path).text
        if not (documents := _values_in(text)):
            self._block(f"the settings of this {entry.path[0]} entry cannot be followed", entry, certain=False)
        return [fields.canonical(body) for document in documents for _, body in objects_in(document)]

    def _target_patches(self, data: dict[str, Any], directory: str) -> None:
        """A patch with a `target` is silent when it matches nothing; one without fails the build."""
        merges = [
            {"patch" if fields.is_inline(entry) else "path": entry}
            for entry in map(as_text, list_at(data, "patchesStrategicMerge"))
        ]
        patches = []
        for patch in (*merges, *list_at(data, "patches")):
            content = self.plan.files.get(join(directory, text_at(patch, "path")))
            text = Source.of("", content).text if content else text_at(patch, "patch")
            documents = [] if dig(patch, "target") else _values_in(text)
            patches += [_targeted(document) for document in documents] or [patch]
        if patches:
            data.pop("patchesStrategicMerge", None)
            data["patches"] = patches

    def _excess_of(self, path: str) -> str:
        """The size limit that the file exceeds, if any. To save time, only a possible alias bomb is parsed."""
        excess, aliases = _scan_limits(self.tree.read(path))
        if excess:
            return excess
        if aliases > _HARMLESS_ALIASES and not self.tree.source(path).documents:
            try:
                read_all(self.tree.source(path).text)
            except YamlError as error:
                return error.cause if isinstance(error, LimitError) else ""
        return ""

    def _missing(self, path: str, written: str, entry: PlanEntry) -> BuildBlocker:
        absence = self.tree.absence(path)
        return BuildBlocker(f"{written} {absence.reason}", entry, absence.is_certain, UncheckedKind.EXTERNAL)

    def _block(self, message: str, at: PlanEntry | Location, *, certain: bool = True) -> None:
        if (blocker := BuildBlocker(message, at, certain)) not in self.plan.blockers[-1:]:
            self.plan.blockers.append(blocker)
        self.plan.is_blocked = True


@cache
def _scan_limits(data: bytes) -> tuple[str, int]:
    """The size limit that the data exceeds, if any, and the number of its aliases."""
    text = data.decode("latin-1")  # the counted characters are ASCII bytes in every encoding
    return (excess := excess_of(text)), 0 if excess else len(_ALIAS.findall(text))


def _targeted(patch: Any) -> dict[str, Any]:
    names = {key: re.escape(name) for key in ("name", "namespace") if (name := text_at(patch, "metadata", key))}
    return {"patch": _json(patch).decode(), "target": {"kind": text_at(patch, "kind"), **names}}


def _values_in(text: str) -> list[Any]:
    return [document.value for document in Source("", text).documents]


@cache
def _relative(path: str, directory: str) -> str:
    return "./" + posixpath.relpath(f"/{path}", f"/{directory}")


def _json(data: Any) -> bytes:
    return json.dumps(data, ensure_ascii=False).encode(errors="replace")
