"""What a render gives, and its form in the cache."""

from dataclasses import astuple, dataclass, field
from typing import Any

from chartlint.kube.crds import CustomApi
from chartlint.model.pointer import ChartLine
from chartlint.model.release import Cause, Fault, Lookup
from chartlint.model.resource import Origin, Resource, Role
from chartlint.model.unchecked import UncheckedKind


@dataclass(frozen=True)
class Assumptions:
    """How the cluster that a render saw differs from a bare one."""

    custom: frozenset[CustomApi] = frozenset()
    tolerated: frozenset[str] = frozenset()  # unserved versions in which a lookup finds nothing instead of failing


@dataclass(frozen=True)
class Gap:
    """Something that the render could not settle."""

    reason: str
    remedy: str = ""
    kind: UncheckedKind = UncheckedKind.UNKNOWN


@dataclass(frozen=True)
class Render:
    rendered: bool
    resources: tuple[Resource, ...] = ()
    values: dict[str, Any] = field(default_factory=dict)
    faults: tuple[Fault, ...] = ()
    gaps: tuple[Gap, ...] = ()
    lookups: tuple[Lookup, ...] = ()
    assumptions: Assumptions = Assumptions()

    def to_json(self) -> dict[str, Any]:
        return {
            "rendered": self.rendered,
            "resources": [
                [each.body, astuple(each.origin), each.role, each.hook_events, each.hook_weight]
                for each in self.resources
            ],
            "values": self.values,
            "faults": [astuple(fault) for fault in self.faults],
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
                Resource(body, Origin(file, document, tuple(prefix)), Role(role), tuple(events), weight)
                for body, (file, document, prefix), role, events, weight in data["resources"]
            ),
            data["values"],
            tuple(
                Fault(Cause(cause), message, tuple(ChartLine(*site) for site in sites), tuple(value), *rest)
                for cause, message, sites, value, *rest in data["faults"]
            ),
            tuple(Gap(reason, remedy, UncheckedKind(kind)) for reason, remedy, kind in data["gaps"]),
            tuple(Lookup(*lookup) for lookup in data["lookups"]),
            Assumptions(frozenset(CustomApi(*api) for api in data["custom"]), frozenset(data["tolerated"])),
        )
