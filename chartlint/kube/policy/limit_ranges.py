"""A Pod's requests and limits after defaults, and the LimitRanges that they break. This follows LimitRanger."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from chartlint.kube.objects import amount_of
from chartlint.kube.policy.pod_security import containers_of
from chartlint.kube.validation.field import FieldNode, UnknowableError
from chartlint.model.data import KeyPath, as_text, dig, list_at, map_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.unknown import unknowns_in

# The fields of a LimitRange that give a container its default, in order of precedence.
_DEFAULTS = {"limits": ("default", "max"), "requests": ("defaultRequest", "default", "max", "min")}


@dataclass(frozen=True)
class Amount:
    value: Decimal
    text: str = field(compare=False)
    default_at: Field | None = field(default=None, compare=False)  # in the LimitRange that gives it

    @classmethod
    def of(cls, written: Any, default_at: Field | None = None) -> "Amount":
        if (value := amount_of(written)) is None:
            raise UnknowableError
        return cls(value, as_text(written), default_at)


@dataclass(frozen=True)
class ContainerResources:
    name: str
    path: KeyPath
    amounts: dict[tuple[str, str], Amount]  # by `requests` or `limits`, and the resource's name
    is_init: bool
    is_sidecar: bool  # an init container that keeps running


@dataclass(frozen=True)
class Breach:
    path: KeyPath  # in the object that is rejected
    complaint: str
    outcome: str
    limit: Field


def quantity_text(amount: Decimal) -> str:
    for suffix in ("Ti", "Gi", "Mi"):
        if (unit := amount_of(f"1{suffix}")) and amount and amount % unit == 0:
            return f"{amount // unit}{suffix}"
    return f"{amount.normalize():f}"


def resources_of(pod: FieldNode, limit_ranges: Sequence[Resource]) -> list[ContainerResources]:
    """Raises UnknowableError if an amount is unknown, or if it depends on the order of the LimitRanges."""
    if pod["spec"]["resources"]:  # resources of the whole Pod replace those of its containers, if a feature gate is on
        raise UnknowableError
    defaults = list(_defaults(limit_ranges))
    return [_with_defaults(container, defaults) for container in containers_of(pod)]


def total(containers: Sequence[ContainerResources], side: str, name: str) -> Decimal:
    """The most that the Pod uses at one time. Init containers run one by one, beside the sidecars before them."""
    running, most = Decimal(0), Decimal(0)
    for container in containers:
        amount = container.amounts.get((side, name))
        now = running + (amount.value if amount else 0)
        most = max(most, now)
        if container.is_sidecar or not container.is_init:
            running = now
    return most


def pod_breaches(
    pod: FieldNode, containers: Sequence[ContainerResources], limit_ranges: Sequence[Resource]
) -> Iterator[Breach]:
    """In the order of the API server, which validates the Pod before it compares it with the bounds."""
    for container in containers:
        yield from _request_over_default_limit(container)
    for limit in _limits(limit_ranges, "Container"):
        for container in containers:
            yield from _breaches(
                f"container {container.name}", container.amounts, (*container.path, "resources"), limit
            )
    sums = {key: total(containers, *key) for container in containers for key in container.amounts}
    amounts = {key: Amount(value, quantity_text(value)) for key, value in sums.items()}
    for limit in _limits(limit_ranges, "Pod"):
        yield from _breaches("the Pod", amounts, (*pod.path, "spec", "containers"), limit)


def pvc_breaches(pvc: FieldNode, limit_ranges: Sequence[Resource]) -> Iterator[Breach]:
    size = pvc["spec"]["resources"]["requests"]["storage"]
    for limit in _limits(limit_ranges, "PersistentVolumeClaim"):
        yield from _out_of_bounds("it requests", "storage", Amount.of(size.value), size.path, limit)


def _limits(limit_ranges: Sequence[Resource], subject: str) -> Iterator[Field]:
    for limit_range in limit_ranges:
        if unknowns_in([limit_range.body.get("spec")]):
            raise UnknowableError
        for index, limit in enumerate(list_at(limit_range.body, "spec", "limits")):
            if text_at(limit, "type") == subject:
                yield Field(limit_range, ("spec", "limits", index))


def _bounds(limit: Field, key: str) -> Iterator[tuple[str, Amount, Field]]:
    for name, written in map_at(limit.resource.body, *limit.path, key).items():
        at = Field(limit.resource, (*limit.path, key, name))
        yield name, Amount.of(written, at), at


def _defaults(limit_ranges: Sequence[Resource]) -> Iterator[dict[tuple[str, str], Amount]]:
    for limit in _limits(limit_ranges, "Container"):
        yield {
            (side, name): amount
            for side, keys in _DEFAULTS.items()
            for key in reversed(keys)
            for name, amount, _ in _bounds(limit, key)
        }


def _with_defaults(container: FieldNode, defaults: Sequence[dict[tuple[str, str], Amount]]) -> ContainerResources:
    written = container["resources"]
    # A request that is left out equals the container's own limit, before any LimitRange is asked.
    own = {
        (side, name): Amount.of(written[source][name].value)
        for side, source in (("limits", "limits"), ("requests", "limits"), ("requests", "requests"))
        for name in written[source].value or ()
    }
    added = {key: amount for default in defaults for key, amount in default.items() if key not in own}
    if any(default.get(key, amount) != amount for key, amount in added.items() for default in defaults):
        raise UnknowableError
    is_init = container.path[-2] == "initContainers"
    is_sidecar = is_init and container["restartPolicy"].value == "Always"
    return ContainerResources(container["name"].value or "", container.path, own | added, is_init, is_sidecar)


def _request_over_default_limit(container: ContainerResources) -> Iterator[Breach]:
    for (side, name), limit in container.amounts.items():
        request = container.amounts.get(("requests", name))
        if side == "limits" and limit.default_at and request and request.value > limit.value:
            yield Breach(
                (*container.path, "resources", "requests", name),
                f"container {container.name} requests {request.text} of {name}, over the default limit of {limit.text}",
                f"must be less than or equal to {name} limit",
                limit.default_at,
            )


def _breaches(subject: str, amounts: dict[tuple[str, str], Amount], at: KeyPath, limit: Field) -> Iterator[Breach]:
    per = dig(limit.resource.body, *limit.path, "type")
    for (side, name), amount in amounts.items():
        verb = "requests" if side == "requests" else "has a limit of"
        yield from _out_of_bounds(f"{subject} {verb}", name, amount, (*at, side, name), limit)
    for key, word, side in (("min", "minimum", "requests"), ("max", "maximum", "limits")):
        for name, bound, bound_at in _bounds(limit, key):
            if (side, name) not in amounts:
                complaint = f"{subject} has no {name} {side.removesuffix('s')} to meet the {word} of {bound.text}"
                yield Breach(at, complaint, f"{word} {name} usage per {per} is", bound_at)
    for name, ratio, ratio_at in _bounds(limit, "maxLimitRequestRatio"):
        request, most = (amounts.get((side, name)) for side in ("requests", "limits"))
        if not (request and most and request.value and most.value) or most.value > ratio.value * request.value:
            complaint = f"{subject} needs a {name} limit of at most {ratio.text} times its request"
            yield Breach((*at, "limits", name), complaint, f"{name} max limit to request ratio per {per} is", ratio_at)


def _out_of_bounds(subject: str, name: str, amount: Amount, path: KeyPath, limit: Field) -> Iterator[Breach]:
    per = dig(limit.resource.body, *limit.path, "type")
    for key, word, relation in (("min", "minimum", "under"), ("max", "maximum", "over")):
        for bounded, bound, at in _bounds(limit, key):
            is_beyond = amount.value < bound.value if key == "min" else amount.value > bound.value
            if bounded == name and is_beyond:
                complaint = f"{subject} {amount.text} of {name}, {relation} the {word} of {bound.text}"
                yield Breach(path, complaint, f"{word} {name} usage per {per} is", at)
