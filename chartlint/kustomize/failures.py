"""Finds the source line that causes a kustomize error."""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from chartlint.documents.fragment import fragments_of
from chartlint.documents.reader import read_all, repeated_key
from chartlint.documents.text import YamlError, decode
from chartlint.kube.objects import objects_in
from chartlint.kustomize.fields import GENERATORS
from chartlint.kustomize.patches import patches_of
from chartlint.kustomize.planner import EDITS, BuildBlocker, Plan, PlanEntry
from chartlint.kustomize.tree import FileTree, join
from chartlint.model.data import as_text, dig, list_at, text_at
from chartlint.model.location import Location

_UNMATCHED = re.compile(r"no matches for (?:Id|OriginalId) (?P<kind>\w+)\.[^/]*/(?P<name>[^;\s]+)\.(?P<ns>[^.;\s]+)")
_TWICE = re.compile(r"already registered id: (?P<kind>\w+)\.[^/]*/(?P<name>[^'\s]+)\.[^.'\s]+")
_DUPLICATE_KEY = re.compile(r'line \d+: mapping key "(?P<key>.*?)" already defined')
_REPEATED_KEY = re.compile(r"(?P<name>\S+) illegally repeats the key `(?P<key>[^`]*)`")
_JSON_PATCH = re.compile(
    r"\w+ (?:operation does not apply|for path):[^\n]*?(?P<pointer>/[^\s\"':]*)|testing value (?P<tested>/\S+)"
)
_WRONG_LIST = re.compile(r"expected kind (?P<is_one>!= )?'Component' for path '(?P<directory>[^']*)'")
_LONGEST = 240


class Diagnosis(NamedTuple):
    blocker: BuildBlocker
    broken_file: str = ""  # a file of objects without which the build may work


def diagnose(error: str, tree: FileTree, plan: Plan) -> Diagnosis:
    root = _root(error, plan)
    if found := _UNMATCHED.search(error):
        message = f"the patch is for {found['kind']} {found['name']}, which the build does not have"
        message += "" if found["ns"] == "[noNs]" else f" in the namespace {found['ns']}"
        patch = _patch_for(found["kind"], found["name"], tree, plan)
        return Diagnosis(BuildBlocker(message, patch or root, is_unmatched=True))
    if found := _TWICE.search(error):
        definitions = list(_definitions_of(found["kind"], found["name"], tree, plan))
        message = f"{found['kind']} {found['name']} is in the build twice"
        if len(definitions) > 1:
            file, location = definitions[-1]
            return Diagnosis(BuildBlocker(f"{message}; the other is at {definitions[0][1]}", location), file)
        return Diagnosis(BuildBlocker(message, _last_named(error, plan) or root))
    if found := _WRONG_LIST.search(error):
        wrong, correct = ("resources", "components") if found["is_one"] else ("components", "resources")
        verb = "is" if found["is_one"] else "is not"
        message = f"{found['directory']} {verb} a Component, so it belongs under {correct}"
        return Diagnosis(BuildBlocker(message, _listing(found["directory"], wrong, plan) or root))
    if blocker := _problem_in_generator(error, plan, root):
        return Diagnosis(blocker)
    for file in sorted(plan.resources, key=lambda file: file.rpartition("/")[2] not in error):
        if blocker := _problem_in_file(file, tree, error):
            return Diagnosis(blocker, file)
    at = _patch_with(found["pointer"] or found["tested"], tree, plan) if (found := _JSON_PATCH.search(error)) else None
    # In a partial build, a replacement or patch may fail only because its target was left out.
    is_whole = not (plan.is_partial or plan.lacks_charts)
    return Diagnosis(BuildBlocker(_cause(error), at or _last_named(error, plan) or root, is_whole))


def _root(error: str, plan: Plan) -> PlanEntry:
    """Of what Flux adds to the root kustomization, only patches tend to fail."""
    outermost = [level for level in reversed(plan.levels) if level.directory == plan.directory]
    is_about_patch = re.search("patch|operation|target", error, re.I)
    suspects = (level.file for level in outermost if level.file or (is_about_patch and level.data.get("patches")))
    return PlanEntry(next(suspects, EDITS))


def _problem_in_generator(error: str, plan: Plan, root: PlanEntry) -> BuildBlocker | None:
    """The message is chartlint's own, because kustomize's quotes the values."""
    repeated = _REPEATED_KEY.search(error)
    if not repeated and "loading KV pairs" not in error:
        return None
    for level, key in product(plan.levels, GENERATORS):
        for index, generator in enumerate(list_at(level.data, key)):
            name = text_at(generator, "name")
            if repeated and name == repeated["name"]:
                message = f"the generator {name} has the key {repeated['key']} twice"
                return BuildBlocker(message, PlanEntry(level.file, (key, index, "name")))
            for number, literal in enumerate(list_at(generator, "literals")):
                if as_text(literal).find("=") < 1:
                    message = f"a literal of the generator {name} is not written as key=value"
                    return BuildBlocker(message, PlanEntry(level.file, (key, index, "literals", number)))
    return BuildBlocker("a generator cannot read its keys and values", _last_named(error, plan) or root)


def _listing(directory: str, key: str, plan: Plan) -> PlanEntry | None:
    for level in plan.levels:
        for index, written in enumerate(list_at(level.data, key)):
            if join(level.directory, as_text(written)) == directory:
                return PlanEntry(level.file, (key, index))
    return None


def _patch_for(kind: str, name: str, tree: FileTree, plan: Plan) -> PlanEntry | None:
    """If several patches name the object, the outermost is the most likely to fail."""
    for patch in reversed(patches_of(tree, plan)):
        if not patch.target and any(
            (dig(value, "kind"), dig(value, "metadata", "name")) == (kind, name) for value in patch.values
        ):
            return patch.entry
    return None


def _patch_with(pointer: str, tree: FileTree, plan: Plan) -> PlanEntry | None:
    for patch in patches_of(tree, plan):
        operations = [operation for value in patch.values if isinstance(value, list) for operation in value]
        if any(text_at(operation, "path") == pointer for operation in operations):
            return patch.entry
    return None


def _definitions_of(kind: str, name: str, tree: FileTree, plan: Plan) -> Iterator[tuple[str, Location]]:
    for file in plan.resources:
        if name not in tree.source(file).text:
            continue
        for fragment in fragments_of(tree.source(file)):
            for prefix, body in objects_in(fragment.value):
                if (body.get("kind"), as_text(dig(body, "metadata", "name"))) == (kind, name):
                    yield file, fragment.span((*prefix, "metadata", "name")).location


def _problem_in_file(file: str, tree: FileTree, error: str) -> BuildBlocker | None:
    """Report only a problem that the error names, because kustomize decides what it can read."""
    source = tree.source(file)
    is_named = source.file.rpartition("/")[2] in error
    try:
        documents = read_all(decode(tree.read(file)))
    except YamlError as problem:
        message = f"{file} is not valid YAML: {problem.cause}"
        return BuildBlocker(message, source.syntax_error(problem)) if is_named else None
    if (duplicate := _DUPLICATE_KEY.search(error)) and (repeat := repeated_key(source.text, duplicate["key"])):
        return BuildBlocker(f"the key {duplicate['key']} is written twice", source.line(repeat[0]))
    if not is_named:
        return None
    for index, document in enumerate(documents):
        bodies = list(objects_in(document.value)) if isinstance(document.value, dict) else [((), {})]
        for prefix, body in bodies:
            if document.value and not (body.get("kind") and dig(body, "metadata", "name")):
                lacks = "metadata.name" if body.get("kind") else "kind"
                location = source.field((*prefix, "kind"), index, secret=not body.get("kind"))
                return BuildBlocker(
                    f"{file} has a document that is not a Kubernetes object: it has no {lacks}", location
                )
    return None


def _last_named(error: str, plan: Plan) -> PlanEntry | None:
    """kustomize's error names each directory and file that leads to the failure."""
    entry = None
    by_directory = {level.directory: level.file for level in plan.levels if level.file}
    directory = plan.directory
    for name in re.findall(r"'([^'\n]+)'", error):
        if name in by_directory:
            directory, entry = name, PlanEntry(by_directory[name])
        elif join(directory, name) in plan.resources:
            entry = plan.resources[join(directory, name)]
    return entry


def _cause(error: str) -> str:
    """The end of the chain of causes, without the patches and objects that it quotes: they may hold secrets."""
    text = re.sub(
        r'"(?:\\.|[^"\\]){60,}"|\[.{60,}\]|\{.*\}|map\[.*\]', "...", error.removeprefix("Error: "), flags=re.S
    )
    text = re.split(
        r"(?:recursed accumulation of path|accumulating resources from|accumulateDirectory) '[^']*':", text
    )[-1]
    return " ".join(text.split())[:_LONGEST]
