"""Rules that users write: a match, a JSON Schema and a message."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from chartlint.config.file import ConfigFile, did_you_mean
from chartlint.helm.schema import describe
from chartlint.kube import apis
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, as_text, children, dotted, has, list_at, map_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.model.unknown import is_unknown, unknowns_in
from chartlint.system.process import TimeLimitError, cpu_limit

_CPU_SECONDS = 2.0  # for one object; a pattern can backtrack for years
# For these keywords, the result on a map or a list can depend on any nested value.
_COMBINING = {"anyOf", "oneOf", "not", "contains", "minContains", "const", "enum", "uniqueItems"}
_WITH_ONE_SCHEMA = """items contains additionalProperties propertyNames unevaluatedItems unevaluatedProperties
    not if then else"""
_WITH_SEVERAL_SCHEMAS = "properties patternProperties dependentSchemas $defs prefixItems allOf anyOf oneOf"
_OTHERS = "minContains maxContains title description examples default $comment"
# `format` asserts nothing by default, and `$dynamicRef` cannot be checked like `$ref`.
_KEYWORDS = sorted(
    {*Draft202012Validator.VALIDATORS, *f"{_WITH_ONE_SCHEMA} {_WITH_SEVERAL_SCHEMAS} {_OTHERS}".split()}
    - {"format", "$dynamicRef"}
)


@dataclass(frozen=True)
class ObjectMatch:
    """Each part that is given must hold."""

    kinds: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)

    def matches(self, resource: Resource) -> bool:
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
    match: ObjectMatch
    schema: Any
    message: str
    help: str
    origin: str  # its file and line
    text: str  # as written there

    def check(self, resource: Resource, _cluster: Cluster) -> Iterator[Problem | Unchecked]:
        if not self.match.matches(resource):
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
        certain = [error for error in errors if not _depends_on_unknowns(error, resource)]
        if len(certain) < len(errors):
            yield Unchecked(str(resource), f"{self.id} asks about a value that is only known in the cluster")
        for violation in dict.fromkeys(violation for error in certain for violation in describe(error, ())):
            at = Field(resource, _nearest(resource.body, violation.path))
            message = f"{resource}: {self.message} ({violation.message})"
            yield Problem(self.level, message, at, help=self.help, key=f"{resource} {violation.message}")


def read_rules(config_file: ConfigFile, taken: Collection[str]) -> list[CustomRule]:
    data = config_file.data("rules", is_typed=lambda path: path[2:] == ("schema",))
    rules: list[CustomRule] = []
    for index, row in enumerate(list_at(data, "rules")):
        at = ("rules", index)
        if row["id"] in (*taken, *(rule.id for rule in rules)):
            raise config_file.error((*at, "id"), f"there is already a rule {row['id']}")
        for path, message in _schema_errors(row["schema"]):
            raise config_file.error((*at, "schema", *path), message)
        kinds, groups, names = (
            dict(config_file.texts(data, *at, "match", key)) for key in ("kinds", "groups", "names")
        )
        for path, kind in kinds.items():
            if not groups and (hint := _misspelling(kind)):
                raise config_file.error(path, f"{kind} is not a built-in kind{hint} For a CRD's kind, name its group")
        labels = map_at(row, "match", "labels")
        match = ObjectMatch(tuple(kinds.values()), tuple(groups.values()), tuple(names.values()), labels)
        span = config_file.document.nearest(at).value
        text = config_file.text[config_file.text.rfind("\n", 0, span.start) + 1 : span.end].rstrip()
        message, help_ = (" ".join(text_at(row, key).split()) for key in ("message", "help"))
        origin = config_file.line_of(at)
        level = Level(row.get("level", "error"))
        rules.append(CustomRule(row["id"], level, match, row["schema"], message, help_, origin, text))
    return rules


def _misspelling(kind: str) -> str:
    """A rule for `deployments` would match nothing. Only a very similar kind is suggested, as a CRD may be meant."""
    kinds = {api.kind.lower(): api.kind for api in apis.served(apis.newest_minor())}
    near = [] if apis.of_kind(kind) or "*" in kind else get_close_matches(kind.lower(), kinds, 1, 0.88)
    return did_you_mean(kind, [kinds[name] for name in near])


def _without_nulls(value: Any) -> Any:
    """The API server treats an empty `limits:` like a missing one."""
    if isinstance(value, dict):
        return {key: _without_nulls(child) for key, child in value.items() if child is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _depends_on_unknowns(error: Any, resource: Resource) -> bool:
    if is_unknown(error.instance) or (isinstance(error.instance, dict) and any(map(is_unknown, error.instance))):
        return True
    if error.validator in _COMBINING and unknowns_in(error.instance):
        return True
    # The `if` that selected this branch may have read an unknown value.
    return not {"then", "else"}.isdisjoint(error.absolute_schema_path) and bool(unknowns_in(resource.body))


def _nearest(body: Any, path: KeyPath) -> KeyPath:
    while not has(body, path):
        path = path[:-1]
    return path or ("kind",)


def _schema_errors(schema: Any) -> Iterator[tuple[KeyPath, str]]:
    """JSON Schema ignores a mistyped keyword, so the rule would check less than its author expects."""
    meta = Draft202012Validator(Draft202012Validator.META_SCHEMA, format_checker=Draft202012Validator.FORMAT_CHECKER)
    for error in meta.iter_errors(schema):
        path = tuple(error.absolute_path)
        yield path, f"{dotted(('schema', *path))} is not valid JSON Schema: {error.message}"
    parts = dict(_parts(schema, ()))
    for path, part in parts.items():
        for keyword in part:
            if keyword not in _KEYWORDS:
                hint = did_you_mean(keyword, _KEYWORDS) or "; a field of the object goes under `properties`"
                yield (*path, keyword), f"{keyword} is not a keyword that a rule's schema can have{hint}"
        if "$ref" in part and not any(_referent(schema, part["$ref"]) is other for other in parts.values()):
            yield (*path, "$ref"), "$ref must lead to a part of this schema, like #/$defs/container"


def _parts(schema: Any, path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword in _WITH_ONE_SCHEMA.split():
        yield from _parts(schema.get(keyword), (*path, keyword))
    for keyword in _WITH_SEVERAL_SCHEMAS.split():
        for key, part in children(schema.get(keyword)):
            yield from _parts(part, (*path, keyword, key))


def _referent(schema: Any, reference: str) -> Any:
    try:
        return Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(reference).contents
    except (Unresolvable, ValueError, TypeError):
        return None
