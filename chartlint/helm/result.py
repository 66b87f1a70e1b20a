"""What a render gives, and its form in the cache."""

from dataclasses import astuple, dataclass, field, replace
from typing import Any

from chartlint.kube.crds import CustomApi
from chartlint.model.pointer import ChartLine
from chartlint.model.release import BuildError, BuildErrorKind, Lookup
from chartlint.model.resource import Origin, Resource, ResourceClass, WrittenKeys
from chartlint.model.unchecked import Unchecked, UncheckedKind

_TEMPLATE_RUN_ERRORS = (BuildErrorKind.REJECTION, BuildErrorKind.TEMPLATE_EXECUTION, BuildErrorKind.TEMPLATE_OUTPUT)


@dataclass(frozen=True)
class Assumptions:
    """How the cluster that a render saw differs from a bare one."""

    custom: frozenset[CustomApi] = frozenset()
    tolerated: frozenset[str] = frozenset()  # unserved versions in which a lookup finds nothing instead of failing


@dataclass(frozen=True)
class Render:
    rendered: bool
    resources: tuple[Resource, ...] = ()
    values: dict[str, Any] = field(default_factory=dict)
    errors: tuple[BuildError, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()  # their subject is empty: the caller knows what was rendered
    lookups: tuple[Lookup, ...] = ()
    assumptions: Assumptions = Assumptions()
    missing_values: tuple[BuildError, ...] = ()  # not among `errors`: the chart asks for values, and was given none

    @property
    def failure(self) -> BuildError | None:
        """The error that stopped the templates, if other values or names may avoid it."""
        errors = () if self.rendered else (*self.errors, *self.missing_values)
        return next((error for error in errors if error.kind in _TEMPLATE_RUN_ERRORS), None)

    def without(self, *errors: BuildError | None) -> "Render":
        return replace(self, errors=tuple(error for error in self.errors if error not in errors))

    def to_json(self) -> dict[str, Any]:
        return {
            "rendered": self.rendered,
            "resources": list(map(_as_row, self.resources)),
            "values": self.values,
            "errors": [astuple(error) for error in self.errors],
            "missing_values": [astuple(error) for error in self.missing_values],
            "unchecked": [(entry.reason, entry.remedy, entry.kind) for entry in self.unchecked],
            "lookups": [astuple(lookup) for lookup in self.lookups],
            "custom": sorted(astuple(api) for api in self.assumptions.custom),
            "tolerated": sorted(self.assumptions.tolerated),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Render":
        return cls(
            data["rendered"],
            tuple(_resource(*row) for row in data["resources"]),
            data["values"],
            _build_errors(data["errors"]),
            tuple(
                Unchecked("", reason, remedy, kind=UncheckedKind(kind)) for reason, remedy, kind in data["unchecked"]
            ),
            tuple(Lookup(*lookup) for lookup in data["lookups"]),
            Assumptions(frozenset(CustomApi(*api) for api in data["custom"]), frozenset(data["tolerated"])),
            _build_errors(data["missing_values"]),
        )


def _as_row(resource: Resource) -> list[Any]:
    hook = (resource.role, resource.hook_events, resource.hook_weight)
    return [resource.body, astuple(resource.origin), *hook, resource.written_keys]


def _resource(body: Any, origin: Any, role: str, events: list[str], weight: int, keys: Any) -> Resource:
    file, document, prefix = origin
    written = WrittenKeys(*(tuple(map(tuple, paths)) for paths in keys))
    hook = (ResourceClass(role), tuple(events), weight)
    return Resource(body, Origin(file, document, tuple(prefix)), *hook, written_keys=written)


def _build_errors(rows: list[Any]) -> tuple[BuildError, ...]:
    return tuple(
        BuildError(BuildErrorKind(kind), message, tuple(ChartLine(*site) for site in sites), tuple(value), *rest)
        for kind, message, sites, value, *rest in rows
    )
