"""What a reviewer wants to know first. It is read from masked objects."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from chartlint.analysis.hooks import event_name, events_of
from chartlint.diff.exposure import addresses_of, grants_of
from chartlint.diff.objects import Comparison
from chartlint.kube.workloads import workloads_in
from chartlint.model.data import as_text, dig, list_at, map_at, text_at
from chartlint.model.diff import Action, Effect, Highlight, Noise, Topic
from chartlint.model.release import Operation, Release
from chartlint.model.resource import APPLY, Resource, ResourceClass

_ROLLED_OUT = ("Deployment", "StatefulSet", "DaemonSet")
_NOT_IN_THE_CLUSTER = (Effect.HOOK, Effect.NOT_APPLIED, Effect.KEPT)
_IMAGE = re.compile(r"(?P<repository>[^@]*?)(?::(?P<tag>[^:/@]*))?(?:@(?P<digest>.*))?", re.S)
_LONG_DIGEST = re.compile(r"(sha\d+:[0-9a-f]{8})[0-9a-f]{24,}")


def highlights_of(comparisons: Sequence[Comparison], is_rendered: Callable[[str], bool]) -> Iterator[Highlight]:
    """`is_rendered` says whether a HelmRelease's own objects are compared. If not, its values stand in for them."""
    applied = list(filter(_is_applied, comparisons))
    for comparison in comparisons:
        found = [*_effect(comparison), *_restart(comparison)]
        if _is_applied(comparison):
            found += [] if is_rendered(comparison.pair.configures) else _images(comparison)
            for describe in (_replicas, _storage, _crd_versions, _secret_keys, _permissions):
                found += describe(comparison)
        yield from (replace(highlight, configures=comparison.pair.configures) for highlight in found)
    then = [address for comparison in applied if comparison.old for address in addresses_of(comparison.old)]
    now = [address for comparison in applied if comparison.new for address in addresses_of(comparison.new)]
    yield from (Highlight(Topic.UNREACHABLE, address) for address in then if address not in now)
    yield from (Highlight(Topic.REACHABLE, address) for address in now if address not in then)


def hooks_run(release: Release, operation: Operation) -> Iterator[Highlight]:
    before, after = operation.hook_events
    for event in (before, after) if operation is Operation.UNINSTALL else (before, APPLY, after):
        for hook in release.resources:
            if event in events_of(hook, release) and hook.kind in ("Job", "Pod"):
                yield Highlight(Topic.HOOKS, f"{hook} ({event_name(hook, event)})")


def transition(old: str, new: str) -> str:
    return _LONG_DIGEST.sub(r"\1…", f"{old} → {new}" if old and new else old or new)


def _is_applied(comparison: Comparison) -> bool:
    return comparison.is_listed and comparison.pair.effect not in _NOT_IN_THE_CLUSTER


def _effect(comparison: Comparison) -> Iterator[Highlight]:
    effect, reason = comparison.pair.effect, comparison.pair.reason
    if effect is Effect.APPLIED:
        if comparison.action is Action.ADDED and not comparison.pair.predecessor:
            yield Highlight(Topic.ADDED, str(comparison))
    elif effect is not Effect.HOOK and (comparison.is_listed or effect is Effect.REJECTED):
        yield Highlight(Topic(effect.value), f"{comparison} ({reason})" if reason else str(comparison))


def _permissions(comparison: Comparison) -> Iterator[Highlight]:
    if comparison.new:
        yield from (Highlight(Topic.PERMISSIONS, grant) for grant in grants_of(comparison.old, comparison.new))


def _images(comparison: Comparison) -> Iterator[Highlight]:
    if not comparison.new or comparison.new.kind in ("CustomResourceDefinition", "Secret"):
        return
    then, now = (dict(_images_in(side.body, "")) if side else {} for side in (comparison.old, comparison.new))
    for place, new in now.items():
        if (old := then.get(place, "")) != new and (old or new not in then.values()):
            yield Highlight(Topic.IMAGE, _image_transition(old, new), old, new)


def _images_in(value: Any, place: str) -> Iterator[tuple[str, str]]:
    """Containers, custom resources and charts' values all keep an image under one of a few keys."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _images_in(item, f"{place}[{text_at(item, 'name') or index}]")
    elif isinstance(value, dict):
        for key, child in value.items():
            if key in ("image", "imageName") and (image := _image_of(child)):
                yield f"{place}.{key}", image
            else:
                yield from _images_in(child, f"{place}.{key}")


def _image_of(value: Any) -> str:
    if not isinstance(value, dict):
        return text_at(value)
    repository = "/".join(filter(None, (text_at(value, key) for key in ("registry", "repository"))))
    tag, digest = as_text(value.get("tag")), text_at(value, "digest")
    return text_at(value, "reference") or repository + (tag and f":{tag}") + (digest and f"@{digest}")


def _image_transition(old: str, new: str) -> str:
    """Names the repository once, and leaves out the digests if the tags differ."""
    then, now = _IMAGE.fullmatch(old), _IMAGE.fullmatch(new)
    if not (old and then and now and then["repository"] == now["repository"]):
        return transition(old.partition("@")[0], new.partition("@")[0]).removeprefix(":")
    if then["tag"] != now["tag"]:
        return f"{now['repository']} {transition(then['tag'] or 'no tag', now['tag'] or 'no tag')}".lstrip()
    digests = transition(then["digest"] or "no digest", now["digest"] or "no digest")
    return f"{new.partition('@')[0].removeprefix(':')} {digests}"


def _replicas(comparison: Comparison) -> Iterator[Highlight]:
    old, new = comparison.old, comparison.new
    if not (old and new):
        return
    for key in ("replicas", "instances", "minReplicas", "maxReplicas"):
        then, now = (as_text(dig(side.body, "spec", key)) for side in (old, new))
        if then != now:
            what = comparison if key == "replicas" else f"{comparison} {key}"
            yield Highlight(Topic.REPLICAS, f"{what} {transition(then or 'unset', now or 'unset')}", then, now)


def _storage(comparison: Comparison) -> Iterator[Highlight]:
    then, now = (_volumes(side) if side else {} for side in (comparison.old, comparison.new))
    for name in now | then:
        old, new = then.get(name, ""), now.get(name, "")
        if old != new and comparison.new:
            sizes = transition(old or "none", new or "none") if comparison.old else new
            yield Highlight(Topic.STORAGE, " ".join(filter(None, (str(comparison), name, sizes))), old, new)


def _volumes(resource: Resource) -> dict[str, str]:
    """The size and class of each PVC that it is or creates, and the PVCs that it mounts."""

    def described(claim: Any) -> str:
        size = as_text(dig(claim, "spec", "resources", "requests", "storage"))
        storage_class = text_at(claim, "spec", "storageClassName")
        return f"{size} ({storage_class})" if storage_class else size

    if resource.kind == "PersistentVolumeClaim":
        return {"": described(resource.body)}
    templates = list_at(resource.body, "spec", "volumeClaimTemplates")
    volumes = {f"volume {text_at(claim, 'metadata', 'name')}": described(claim) for claim in templates}
    for workload in workloads_in([resource]):
        for volume in list_at(resource.body, *workload.template, "spec", "volumes"):
            if claim_name := text_at(volume, "persistentVolumeClaim", "claimName"):
                volumes[f"volume {text_at(volume, 'name')}"] = f"PVC {claim_name}"
    return volumes


def _crd_versions(comparison: Comparison) -> Iterator[Highlight]:
    def served(crd: Resource | None) -> str:
        versions = [version for version in list_at(crd and crd.body, "spec", "versions") if dig(version, "served")]
        mark = " (stored)" if versions[1:] else ""
        return ", ".join(text_at(version, "name") + (mark if version.get("storage") else "") for version in versions)

    if comparison.new and comparison.new.kind == "CustomResourceDefinition":
        then, now = served(comparison.old), served(comparison.new)
        if then != now:
            yield Highlight(Topic.CRD, f"{comparison.name} {transition(then, now or 'none served')}", then, now)


def _secret_keys(comparison: Comparison) -> Iterator[Highlight]:
    old, new = comparison.old, comparison.new
    if not (old and new and new.kind == "Secret"):
        return
    keys: dict[Action, list[str]] = {}
    for delta in comparison.deltas:
        if delta.path[0] == "data":
            action = Action.between(*(delta.path[-1] in map_at(side.body, "data") for side in (old, new)))
            keys.setdefault(action, []).append(str(delta.path[-1]))
    for action, names in keys.items():
        yield Highlight(Topic.SECRET, f"{comparison}: {', '.join(names)} {action}")


def _restart(comparison: Comparison) -> Iterator[Highlight]:
    """Noise in a Pod template restarts the Pods too."""
    state = comparison.pair.new
    if not state or state.resource.kind not in _ROLLED_OUT or state.resource.role is not ResourceClass.ORDINARY:
        return
    spec = map_at(state.body, "spec")
    is_idle = spec.get("replicas") == 0 or spec.get("paused") or dig(spec, "updateStrategy", "type") == "OnDelete"
    causes = {
        noise
        for delta, noise in comparison.classified
        if delta.path[:2] == ("spec", "template") and noise is not Noise.DEFAULT
    }
    if is_idle or not causes or comparison.pair.effect not in (Effect.APPLIED, Effect.MOVED):
        return
    only = "" if None in causes else f" (only for a {' and a '.join(noise for noise in Noise if noise in causes)})"
    yield Highlight(Topic.RESTARTS, f"{comparison}{only}")
