"""Rules that users write: a match, a JSON Schema and a message."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from jsonschema import Draft202012Validator
from referencing import Registry

from chartlint.config.file import ConfigFile, did_you_mean
from chartlint.config.schema_errors import faults_in
from chartlint.helm.violations import describe
from chartlint.kube import apis
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, as_text, has, list_at, map_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.model.unknown import is_unknown, unknowns_in
from chartlint.system.deadline import cpu_limit
from chartlint.system.process import TimeLimitError

_CPU_SECONDS = 2.0  # for one object; a pattern can backtrack for years
# Their verdict on a map or a list can hang on any value below it.
_COMBINING = {"anyOf", "oneOf", "not", "contains", "minContains", "const", "enum", "uniqueItems"}


@dataclass(frozen=True)
class Match:
    """Each part that is given must hold."""

    kinds: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)

    def holds_for(self, resource: Resource) -> bool:
        labels = map_at(resource.body, "metadata", "labels")
        return (
            any(fnmatchcase(resource.kind, kind) for kind in self.kinds)
            and (not self.groups or resource.group in self.groups)
            and (not self.names or any(fnmatchcase(resource.name, name) for name in self.names))
            and all(key in labels and fnmatchcase(as_text(labels[key]), value) for key, value in self.labels.items())
        )


@dataclass(frozen=True)
class CustomRule:
    id: str
    level: Level
    match: Match
    schema: Any
    message: str
    help: str
    origin: str  # its file and line
    text: str  # as written there

    def check(self, resource: Resource, _cluster: Cluster) -> Iterator[Problem | Unchecked]:
        if not self.match.holds_for(resource):
            return
        try:
            with cpu_limit(_CPU_SECONDS):
                validator = Draft202012Validator(self.schema, registry=Registry())  # which retrieves nothing
                errors = list(validator.iter_errors(_without_nulls(resource.body)))
        except (TimeLimitError, RecursionError) as error:
            cause = "its schema refers to itself without end" if isinstance(error, RecursionError) else error
            reason = f"{self.id} cannot be applied: {cause}"
            yield Unchecked(str(resource), reason, f"fix it at {self.origin}", kind=UncheckedKind.PROGRAM)
            return
        certain = [error for error in errors if not _hangs_on_unknowns(error, resource)]
        if len(certain) < len(errors):
            yield Unchecked(str(resource), f"{self.id} asks about a value that is only known in the cluster")
        for violation in dict.fromkeys(
            schema_violation for error in certain for schema_violation in describe(error, ())
        ):
            at = Field(resource, _nearest(resource.body, violation.path))
            message = f"{resource}: {self.message} ({violation.message})"
            yield Problem(self.level, message, at, help=self.help, key=f"{resource} {violation.message}")


def read_rules(config_file: ConfigFile, taken: Collection[str]) -> list[CustomRule]:
    data = config_file.data("rules", is_typed=lambda path: path[2:] == ("schema",))
    rules: list[CustomRule] = []
    for index, row in enumerate(list_at(data, "rules")):
        at = ("rules", index)
        if row["id"] in (*taken, *(rule.id for rule in rules)):
            raise config_file.fault((*at, "id"), f"there is already a rule {row['id']}")
        for path, fault in faults_in(row["schema"]):
            raise config_file.fault((*at, "schema", *path), fault)
        kinds, groups, names = (
            dict(config_file.texts(data, *at, "match", key)) for key in ("kinds", "groups", "names")
        )
        for path, kind in kinds.items():
            if not groups and (hint := _misspelling(kind)):
                raise config_file.fault(path, f"{kind} is no built-in kind{hint} If it is a CRD's, name its group too")
        labels = map_at(row, "match", "labels")
        match = Match(tuple(kinds.values()), tuple(groups.values()), tuple(names.values()), labels)
        span = config_file.document.nearest(at).value
        text = config_file.text[config_file.text.rfind("\n", 0, span.start) + 1 : span.end].rstrip()
        message, help_ = (" ".join(text_at(row, key).split()) for key in ("message", "help"))
        origin = config_file.line_of(at)
        rules.append(
            CustomRule(row["id"], Level(row.get("level", "error")), match, row["schema"], message, help_, origin, text)
        )
    return rules


def _misspelling(kind: str) -> str:
    """A rule for `deployments` would pass everything in silence. Only the very near ones: any CRD may be meant."""
    known = {api.kind.lower(): api.kind for api in apis.served(apis.newest_minor())}
    near = [] if apis.of_kind(kind) or "*" in kind else get_close_matches(kind.lower(), known, 1, 0.88)
    return did_you_mean(kind, [known[each] for each in near])


def _without_nulls(value: Any) -> Any:
    """To the API server `limits:` with nothing after it is no `limits`."""
    if isinstance(value, dict):
        return {key: _without_nulls(child) for key, child in value.items() if child is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _hangs_on_unknowns(error: Any, resource: Resource) -> bool:
    if is_unknown(error.instance) or (isinstance(error.instance, dict) and any(map(is_unknown, error.instance))):
        return True
    if error.validator in _COMBINING and unknowns_in(error.instance):
        return True
    # The condition that led here may have read one.
    return not {"then", "else"}.isdisjoint(error.absolute_schema_path) and bool(unknowns_in(resource.body))


def _nearest(body: Any, path: KeyPath) -> KeyPath:
    while not has(body, path):
        path = path[:-1]
    return path or ("kind",)
