"""Values that the API server refuses."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from chartlint.checks.applying import is_server_side, is_through_kustomize, may_be_partial, nearest
from chartlint.checks.assumed import allowing_for_older
from chartlint.checks.mutation import namespace_labels, webhook_condition
from chartlint.checks.refusal import cannot_be_made, level_of_refusing
from chartlint.checks.skew.applied import readings
from chartlint.kube.decoding import Decoded, Misfit, decode
from chartlint.kube.validation.errors import server_error
from chartlint.kube.validation.formats import quoted
from chartlint.kube.validation.node import Refusal
from chartlint.kube.validation.objects import is_put_off, refusals
from chartlint.kube.webhooks import Labels, Request
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, dig, dotted, leaves, map_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, Role
from chartlint.model.rule import Problem, doubted
from chartlint.model.unknown import is_unknown

_BOOLEAN_WORD = re.compile(r"""(?:\A|[:,-] +|[\["])(?:y|n|yes|no|on|off)(?: *(?:[,}\]"#]|\r?$))""", re.I | re.M)
_LABELS, _ANNOTATIONS = ("metadata", "labels"), ("metadata", "annotations")
_CANNOT_UNMARSHAL = "cannot unmarshal … into Go … of type"
_WANTED = {
    "string": "a string",
    "boolean": "a boolean",
    "int32": "a 32-bit integer",
    "int64": "a 64-bit integer",
    "int-or-string": "a 32-bit integer or a string",
    "quantity": "a quantity",
    "bytes": "base64",
    "time": "an RFC 3339 time",
}
# The server's words and the remedy, for a string that is not written as its field wants.
_BADLY_WRITTEN = {
    "quantity": ("quantities must match the regular expression", "write it like 500m, 2 or 512Mi; there is no B"),
    "bytes": ("illegal base64 data", "pass it through `b64enc`; a Secret takes plain text in stringData"),
    "time": ('parsing time "…" as', "write it like 2006-01-02T15:04:05Z"),
}


def wrong_type(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource, reading in readings(release, cluster):
        for misfit in reading.mistyped:
            if lenient := _without_a_refusal(resource, misfit, release, cluster):
                yield lenient
                continue
            wanted = _wanted(misfit)
            if isinstance(misfit.value, str) and misfit.type in _BADLY_WRITTEN:
                complaint, (outcome, advice) = f"is not {wanted}", _BADLY_WRITTEN[misfit.type]
            else:
                complaint = f"must be {wanted}, not {_sort_of(misfit.value)}"
                outcome, advice = _decoding_error(resource, misfit, release, cluster), _advice(misfit)
            level = level_of_refusing(resource, release)
            if _may_be_a_word(resource, misfit, release):
                level, complaint = Level.WARNING, f"{complaint}, unless it is a yes, no, on or off, which Flux quotes"
            yield Problem(
                level,
                f"{cannot_be_made(resource)}: {dotted(misfit.path)} {complaint}",
                Field(resource, misfit.path),
                outcome=outcome,
                help=advice,
                gist=complaint,
            )


def invalid_field(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource, reading in readings(release, cluster):
        if release.rendered and _is_nameless(resource):
            message = f"{cannot_be_made(resource)}: Helm requires metadata.name"
            at = nearest(resource, ("metadata", "name"))
            yield Problem(level_of_refusing(resource, release), message, at, outcome="resource name may not be empty")
        loses_labels = not release.rendered and any(each.path[:2] == _LABELS for each in reading.mistyped)
        for refusal in refusals(reading):
            if loses_labels and refusal.path[:2] == _LABELS:
                continue
            level, harm, doubt = level_of_refusing(resource, release), cannot_be_made(resource), ""
            if is_put_off(reading, refusal):
                harm = f"{resource} is accepted by {cluster.target}, but its Pods are not"
                doubt = _doubt_about_pods(resource, refusal, release, cluster)
            if refusal.is_lack and may_be_partial(resource, release, cluster):
                level, harm = Level.WARNING, f"{harm}, unless this file is only a patch"
            problem = Problem(
                level,
                f"{harm}: {dotted(refusal.path)} {refusal.complaint}",
                nearest(resource, refusal.path),
                outcome=server_error(reading, refusal),
                help=refusal.help,
                gist=f"{refusal.path[-1]} {refusal.outcome}",
            )
            is_rejected = partial(_is_rejected, resource, reading, refusal.path)
            yield allowing_for_older(doubted(problem, doubt), cluster.target, is_rejected)


def _is_rejected(resource: Resource, reading: Decoded, path: KeyPath, minor: int) -> bool:
    return any(refusal.path == path for refusal in refusals(decode(resource.body, minor, reading.is_open)))


def _doubt_about_pods(stateful_set: Resource, refusal: Refusal, release: Release, cluster: Cluster) -> str:
    """Its Pods and PVCs pass through admission on their own, before they are validated."""
    if refusal.of_pods:
        return "unless the hash of its revision happens to be short"
    replicas = dig(stateful_set.body, "spec", "replicas")
    if replicas == 0 or is_unknown(replicas):
        return "once it has replicas"
    plural = "persistentvolumeclaims" if refusal.path[1] == "volumeClaimTemplates" else "pods"
    # The controller adds labels of its own.
    labels = Labels(map_at(stateful_set.body, *refusal.path[:2], "metadata", "labels"), is_complete=False)
    request = Request(("CREATE",), "", "v1", (), plural, labels, namespace_labels(stateful_set, release, cluster))
    return webhook_condition(request, release, cluster)


def duplicate_entry(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource, reading in readings(release, cluster):
        # What validation refuses under any Helm is said there.
        refused = {refusal.path[:-1] for refusal in refusals(reading)} if reading.repeats else set()
        for repeat in (each for each in reading.repeats if each.path not in refused):
            keys = " and ".join(f"{key} {quoted(value)}" for key, value in repeat.keys.items())
            fault = f"{dotted(repeat.path[:-1])} has {keys} twice"
            server_side, key = is_server_side(resource, release, cluster), next(iter(repeat.keys))
            if server_side is Answer.YES:
                level, message = level_of_refusing(resource, release), f"{cannot_be_made(resource)}: {fault}"
            else:
                level = Level.NOTE if server_side is Answer.NO else Level.WARNING
                applier = ", as Helm 4 uses it" if release.rendered else ""
                message = f"{resource} fails under server-side apply{applier}: {fault}"
            yield Problem(
                level,
                message,
                nearest(resource, (*repeat.path, key)),
                related=((nearest(resource, (*repeat.first, key)), "the first"),),
                outcome="duplicate entries for key",
                help="keep only one",
                gist=keys,
            )


def _without_a_refusal(resource: Resource, misfit: Misfit, release: Release, cluster: Cluster) -> Problem | None:
    """To add its own labels or annotations, kustomize-controller reads the map as strings, and on a fault as empty."""
    if release.rendered or misfit.path[:2] not in (_LABELS, _ANNOTATIONS):
        return None
    kustomization = cluster.kustomization_of(resource)
    if misfit.path[:2] == _LABELS and kustomization:
        harm = "loses all its own labels, which Flux drops in silence"
    elif misfit.path[:2] == _LABELS:
        harm = "is rejected by kubectl, or loses all its own labels under a deployer that adds some"
    elif not kustomization:
        harm = "cannot be installed, unless kustomize builds it first"  # which makes each annotation a string
    elif map_at(kustomization.body, "spec", "commonMetadata", "annotations"):
        harm = "loses all its own annotations, which Flux drops in silence"
    else:
        return None
    complaint = f"must be {_wanted(misfit)}, not {_sort_of(misfit.value)}"
    is_scalar = misfit.type == "string" and not isinstance(misfit.value, dict | list)
    advice = "quote it" if is_scalar else _advice(misfit)
    if is_scalar and kustomization:
        advice += "; around a Flux variable, quotes are gone before it is filled in"
    message = f"{resource} {harm}: {dotted(misfit.path)} {complaint}"
    return Problem(Level.WARNING, message, Field(resource, misfit.path), help=advice, gist=complaint)


def _wanted(misfit: Misfit) -> str:
    return _WANTED.get(misfit.type) or ("a list" if misfit.type.startswith("[]") else "a map")


def _may_be_a_word(resource: Resource, misfit: Misfit, release: Release) -> bool:
    """To kustomize these words are strings, and it writes them back in quotes before Helm reads them as booleans."""
    if not (misfit.type == "string" and isinstance(misfit.value, bool) and is_through_kustomize(release)):
        return False
    texts = (
        release.template(resource.origin.file),
        *release.helpers().values(),
        *(value for _, value in leaves(release.values)),
    )
    return any(isinstance(text, str) and _BOOLEAN_WORD.search(text) for text in texts)


def _is_nameless(resource: Resource) -> bool:
    """Helm looks an ordinary object up before it makes it, so only a hook can do with generateName."""
    is_generated = resource.role is Role.HOOK and text_at(resource.body, "metadata", "generateName")
    metadata = resource.body.get("metadata")
    lacks_name = metadata is None or (isinstance(metadata, dict) and metadata.get("name") in (None, ""))
    return bool(resource.api_version and resource.kind) and lacks_name and not is_generated


def _sort_of(value: Any) -> str:
    sorts = {bool: "a boolean", str: "a string", list: "a list", dict: "a map", float: "a fraction"}
    return sorts.get(type(value), "a number")


def _decoding_error(resource: Resource, misfit: Misfit, release: Release, cluster: Cluster) -> str:
    """Helm itself decodes the metadata. Before 1.25 the wording depends on which of three decoders objects first."""
    if misfit.path[0] == "metadata" and release.rendered:
        return _CANNOT_UNMARSHAL
    if cluster.target.minor < 25:
        return ""
    if is_server_side(resource, release, cluster) is Answer.YES:
        return (
            f"{misfit.path[-1]}: expected string, got"
            if misfit.type == "string" and isinstance(misfit.path[-1], str)
            else ""
        )
    return _CANNOT_UNMARSHAL


def _advice(misfit: Misfit) -> str:
    if misfit.type == "string" and not isinstance(misfit.value, dict | list):
        return "quote it; in a template use `| quote`, since the quotes of values.yaml are gone by then"
    if misfit.type in ("int32", "int64", "boolean") and isinstance(misfit.value, str):
        return "write it without quotes"
    if misfit.value in ({}, [], ""):
        return f"leave it out, or write {'[]' if misfit.type.startswith('[]') else '{}'}" * (misfit.type not in _WANTED)
    return "check its indentation and dashes; a template prints a map or list with `toYaml`"
