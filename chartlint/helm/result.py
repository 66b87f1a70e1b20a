"""What a render gives, and its form in the cache."""

from dataclasses import astuple, dataclass, field, replace
from typing import Any

from chartlint.kube.crds import CustomApi
from chartlint.model.pointer import ChartLine
from chartlint.model.release import BuildError, BuildErrorKind, Lookup
from chartlint.model.resource import Origin, Resource, ResourceClass
from chartlint.model.unchecked import UncheckedKind

_TEMPLATE_RUN_ERRORS = (BuildErrorKind.REJECTION, BuildErrorKind.TEMPLATE_EXECUTION, BuildErrorKind.TEMPLATE_OUTPUT)


@dataclass(frozen=True)
class Assumptions:
    """How the cluster that a render saw differs from a bare one."""

    custom: frozenset[CustomApi] = frozenset()
    tolerated: frozenset[str] = frozenset()  # unserved versions in which a lookup finds nothing instead of failing


@dataclass(frozen=True)
class RenderGap:
    """Something that the render could not check."""

    reason: str
    remedy: str = ""
    kind: UncheckedKind = UncheckedKind.UNKNOWN


@dataclass(frozen=True)
class Render:
    rendered: bool
    resources: tuple[Resource, ...] = ()
    values: dict[str, Any] = field(default_factory=dict)
    errors: tuple[BuildError, ...] = ()
    gaps: tuple[RenderGap, ...] = ()
    lookups: tuple[Lookup, ...] = ()
    assumptions: Assumptions = Assumptions()
    missing_values: tuple[BuildError, ...] = ()  # not among `faults`: the chart asks for values, and was given none

    @property
    def failure(self) -> BuildError | None:
        """The error that stopped the templates, if other values or names may avoid it."""
        errors = () if self.rendered else (*self.errors, *self.missing_values)
        return next((fault for fault in errors if fault.kind in _TEMPLATE_RUN_ERRORS), None)

    def without(self, *errors: BuildError | None) -> "Render":
        return replace(self, errors=tuple(fault for fault in self.errors if fault not in errors))

    def to_json(self) -> dict[str, Any]:
        return {
            "rendered": self.rendered,
            "resources": [
                [resource.body, astuple(resource.origin), resource.role, resource.hook_events, resource.hook_weight]
                for resource in self.resources
            ],
            "values": self.values,
            "faults": [astuple(fault) for fault in self.errors],
            "missing_values": [astuple(fault) for fault in self.missing_values],
            "gaps": [astuple(gap) for gap in self.gaps],
            "lookups": [astuple(lookup) for lookup in self.lookups],
            "custom": sorted(astuple(api) for api in self.assumptions.custom),
            "tolerated": sorted(self.assumptions.tolerated),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Render":
        return cls(
            data["rendered"],
            tuple(
                Resource(body, Origin(file, document, tuple(prefix)), ResourceClass(role), tuple(events), weight)
                for body, (file, document, prefix), role, events, weight in data["resources"]
            ),
            data["values"],
            _build_errors(data["faults"]),
            tuple(RenderGap(reason, remedy, UncheckedKind(kind)) for reason, remedy, kind in data["gaps"]),
            tuple(Lookup(*lookup) for lookup in data["lookups"]),
            Assumptions(frozenset(CustomApi(*api) for api in data["custom"]), frozenset(data["tolerated"])),
            _build_errors(data["missing_values"]),
        )


def _build_errors(rows: list[Any]) -> tuple[BuildError, ...]:
    return tuple(
        BuildError(BuildErrorKind(cause), message, tuple(ChartLine(*site) for site in sites), tuple(value), *rest)
        for cause, message, sites, value, *rest in rows
    )
