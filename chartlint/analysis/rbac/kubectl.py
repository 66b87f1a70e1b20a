"""The requests that literal kubectl commands send."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import PurePosixPath
from textwrap import dedent

from chartlint.documents.reader import read_all
from chartlint.documents.text import YamlError
from chartlint.kube import apis
from chartlint.kube.shell import SPLIT, ShellCall
from chartlint.kube.workloads import Container, Workload
from chartlint.model.access import Access
from chartlint.model.data import text_at
from chartlint.model.pointer import Field
from chartlint.model.resource import group_of
from chartlint.model.unknown import UNKNOWN, is_unknown

_OWN_ACCESS = re.compile(
    r"kube_?config|\.kube\b|get-credentials|kubectl\s+config\s|kubectl\s*\(\)|alias\s+kubectl", re.I
)
_WRAPPERS = ("timeout", "env", "exec", "time", "nohup", "xargs")
_SHORT_NAMES = {
    "configmaps": ("cm",),
    "cronjobs": ("cj",),
    "customresourcedefinitions": ("crd", "crds"),
    "daemonsets": ("ds",),
    "deployments": ("deploy",),
    "endpoints": ("ep",),
    "horizontalpodautoscalers": ("hpa",),
    "ingresses": ("ing",),
    "namespaces": ("ns",),
    "networkpolicies": ("netpol",),
    "nodes": ("no",),
    "persistentvolumeclaims": ("pvc",),
    "persistentvolumes": ("pv",),
    "poddisruptionbudgets": ("pdb",),
    "pods": ("po",),
    "replicasets": ("rs",),
    "serviceaccounts": ("sa",),
    "services": ("svc",),
    "statefulsets": ("sts",),
    "storageclasses": ("sc",),
}
# Verbs for an object that is named, and for those that a selector or `--all` finds.
_EDIT = (("get", "patch"), ("list", "patch"))
_COMMANDS: dict[tuple[str, ...], tuple[tuple[str, ...], tuple[str, ...]]] = {
    ("get",): (("get",), ("list",)),
    ("describe",): (("get",), ("list",)),
    ("delete",): (("delete",), ("list", "delete")),
    ("create",): (("create",), ("create",)),
    ("wait",): (("get", "list"), ("list",)),
    ("rollout", "status"): (("get", "list"), ("list",)),
    ("scale",): (("get", "patch/scale"), ("list", "patch/scale")),
    **dict.fromkeys([("patch",), ("label",), ("annotate",), ("set", "image"), ("set", "env")], _EDIT),
    **dict.fromkeys([("rollout", "restart"), ("rollout", "pause"), ("rollout", "resume")], _EDIT),
}
_TAKE_A_VALUE = {
    *("-n", "--namespace", "-l", "--selector", "--field-selector", "-o", "--output", "-p", "--patch", "--patch-file"),
    *("--type", "--for", "--timeout", "--replicas", "--current-replicas", "--grace-period", "--request-timeout", "-v"),
    *("-c", "--container", "--template", "--sort-by", "-L", "--field-manager", "--from-literal", "--from-file"),
    *("--from", "--from-env-file", "--chunk-size", "--cache-dir", "--label-columns", "--image", "-e", "--env"),
    *("--containers", "--revision", "--resource-version", "--certificate-authority", "-f", "--filename"),
}
# With these, kubectl acts as another user, on objects from a directory, on a subresource, or not at all.
_NOT_CHECKED = {
    *("--kubeconfig", "--context", "--server", "-s", "--token", "--as", "--user", "--cluster"),
    *("-k", "--kustomize", "--raw", "--subresource", "--dry-run", "--local", "--help", "-h"),
}
# Verbs for an object on standard input: if it is new, and if it exists already.
_FROM_INPUT = {
    "apply": (("get", "create"), ("get", "patch")),
    "create": (("create",), ()),
    "delete": (("delete",), ()),
}


@dataclass(frozen=True)
class Command:
    title: str  # such as `kubectl rollout restart`, without arguments, which may be secret
    at: Field
    requests: tuple[Access, ...]
    otherwise: tuple[Access, ...] = ()  # the requests that it may send instead
    is_unconditional: bool = False  # it is all that the container runs

    @property
    def certain_requests(self) -> tuple[Access, ...]:
        """The requests that the container always sends. A selector may match nothing, and `set` may change nothing."""
        if not self.is_unconditional or self.otherwise:
            return ()
        first, *rest = self.requests
        edits = [access for access in rest if access.verb == "patch" and access.name and " set " not in self.title]
        return tuple(access for access in (first, *edits) if UNKNOWN not in access.namespace + access.name)


@dataclass(frozen=True)
class _Object:
    kind: str  # by any name that kubectl takes
    name: str = ""
    namespace: str = ""


def commands_of(workload: Workload, minor: int) -> Iterator[Command]:
    for container in workload.containers():
        yield from commands_in(container, workload.namespace, minor)


def commands_in(container: Container, namespace: str, minor: int) -> Iterator[Command]:
    """Leaves out commands whose failure is caught. Empty if the container has its own credentials."""
    text = str(container.body)
    if "kubectl" not in text or _OWN_ACCESS.search(text):
        return
    is_entrypoint = container.image[0] == "kubectl" and not container.body.get("command")
    default_namespace = container.environment(namespace).get("POD_NAMESPACE") or namespace
    calls = container.calls(namespace)
    is_unconditional = len(calls) == 1 and "! " not in text
    for call, at in calls:
        arguments = _arguments(call.words) or (call.words if is_entrypoint else [])
        command = _command(arguments, call, at, default_namespace, minor) if arguments and not call.is_caught else None
        if command and command.requests:
            yield replace(command, is_unconditional=is_unconditional)


def _arguments(words: list[str]) -> list[str]:
    """Empty if it is not kubectl that runs."""
    programs = [PurePosixPath(word).name for word in words]
    if "kubectl" not in programs or programs[0] not in ("kubectl", *_WRAPPERS):
        return []
    before, arguments = words[: programs.index("kubectl")], words[programs.index("kubectl") + 1 :]
    if programs[0] != "xargs":
        return arguments
    return [] if any(word.lower().startswith("-i") for word in before) else [*arguments, UNKNOWN]


def _command(arguments: list[str], call: ShellCall, at: Field, default_namespace: str, minor: int) -> Command | None:
    options, words = _parsed(arguments)
    if not words or _NOT_CHECKED.intersection(options):
        return None
    # A variable without quotes may hold a selector or `-n` as well as a name.
    is_vague = SPLIT in words
    namespace = options.get("-n") or options.get("--namespace") or (UNKNOWN if is_vague else default_namespace)
    if options.get("-A", options.get("--all-namespaces", "false")) != "false":
        namespace = ""

    def requests(verbs: tuple[str, ...], objects: list[_Object]) -> tuple[Access, ...]:
        return tuple(access for target in objects for access in _requests(verbs, target, namespace, minor))

    if file := options.get("-f", options.get("--filename")):
        if file != "-" or words[0] not in _FROM_INPUT:
            return None
        alternatives = (("patch",), ()) if "--server-side" in options else _FROM_INPUT[words[0]]
        if_new, if_present = (requests(verbs, _objects_on_stdin(call)) for verbs in alternatives)
        return Command(f"kubectl {words[0]}", at, if_new, if_present)
    if not (name := next((command for command in _COMMANDS if tuple(words[: len(command)]) == command), None)):
        return None
    (of_named, of_selected), objects = _COMMANDS[name], _named_in(words[len(name) :], is_new=name == ("create",))
    selected = requests(of_selected, [_Object(target.kind) for target in objects])
    if objects and objects[0].name:
        return Command(" ".join(("kubectl", *name)), at, requests(of_named, objects), selected if is_vague else ())
    return Command(" ".join(("kubectl", *name)), at, selected)


def _parsed(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    options, words, rest = {}, [], iter(arguments)
    for argument in rest:
        name, equals, value = argument.partition("=")
        if not argument.startswith("-"):
            words.append(argument)
        elif not argument.startswith("--") and len(name) > 2:
            options[argument[:2]] = argument[2:]
        else:
            options[name] = value if equals else next(rest, "") if name in _TAKE_A_VALUE else "true"
    return options, words


def _named_in(words: list[str], *, is_new: bool) -> list[_Object]:
    # What follows the objects may be labels or images to set.
    words = [word for word in words if "=" not in word and not word.endswith("-")]
    if words and "/" in words[0]:
        return [_Object(kind, name) for kind, _, name in (word.partition("/") for word in words) if name]
    names = [""] if is_new else words[1:] or [""]
    return [_Object(kind, name) for word in words[:1] for kind in word.split(",") for name in names]


def _objects_on_stdin(call: ShellCall) -> list[_Object]:
    """From a here-document, or from a `kubectl create --dry-run`."""
    feeder = call.feeder or ShellCall()
    options, words = _parsed(_arguments(feeder.words))
    if words[:1] == ["create"] and words[1:] and "--dry-run" in options:
        return [_Object(words[1], UNKNOWN, options.get("-n") or options.get("--namespace", ""))]
    try:
        documents = read_all(dedent(call.document or (feeder.document if feeder.words == ["cat"] else "")))
    except YamlError:
        return []
    return [
        _Object(
            f"{text_at(document.value, 'kind')}.{group_of(text_at(document.value, 'apiVersion'))}",
            text_at(document.value, "metadata", "name"),
            text_at(document.value, "metadata", "namespace"),
        )
        for document in documents
    ]


def _requests(verbs: tuple[str, ...], target: _Object, namespace: str, minor: int) -> Iterator[Access]:
    if not (api := _resources(minor).get(target.kind.lower())):
        return
    for entry in verbs:
        verb, slash, subresource = entry.partition("/")
        name = "" if verb == "create" else _literal(target.name) or ("" if verb == "list" else UNKNOWN)
        # A request for one Namespace by name is authorized within it.
        own_scope = name if api.plural == "namespaces" and verb != "list" else ""
        scope = _literal(target.namespace or namespace) if api.namespaced else own_scope
        yield Access(verb, group_of(api.api_version), f"{api.plural}{slash}{subresource}", scope, name)


def _literal(word: str) -> str:
    return UNKNOWN if "$" in word or is_unknown(word) else word


@cache
def _resources(minor: int) -> dict[str, apis.BuiltinApi]:
    """By every name that kubectl takes. The core group comes first, so it wins."""
    found: dict[str, apis.BuiltinApi] = {}
    for api in apis.served(minor):
        for name in (api.plural, api.kind.lower(), *_SHORT_NAMES.get(api.plural, ())):
            found.setdefault(name, api)
            found.setdefault(f"{name}.{group_of(api.api_version)}", api)
    return found
