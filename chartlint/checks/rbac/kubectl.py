"""The requests that literal kubectl commands make."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from chartlint.checks.rbac.workloads import Container
from chartlint.kube import apis
from chartlint.model.access import Access
from chartlint.model.pointer import Field
from chartlint.model.resource import group_of
from chartlint.model.unknown import UNKNOWN

_SHELLS = ("sh", "bash", "ash", "dash", "zsh")
_BEFORE_A_COMMAND = {"if", "then", "else", "elif", "while", "until", "do", "!", "{", "exec", "time"}
_HERE_DOCUMENT = re.compile(r"<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:^[ \t]*\1[ \t\r]*$|\Z)", re.M | re.S)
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
}
# With these it acts as someone else, on objects from a file, on a subresource, or not at all.
_OUT_OF_SIGHT = {
    *("--kubeconfig", "--context", "--server", "-s", "--token", "--as", "--user", "--cluster"),
    *("-f", "--filename", "-k", "--kustomize", "--raw", "--subresource", "--dry-run", "--local", "--help", "-h"),
}


@dataclass(frozen=True)
class Command:
    title: str  # such as `kubectl rollout restart`, without arguments, which may be secret
    at: Field
    requests: tuple[Access, ...]


def commands_in(container: Container, namespace: str, minor: int) -> Iterator[Command]:
    for arguments, at in _invocations(container):
        options, words = _parsed(arguments)
        name = next((each for each in _COMMANDS if tuple(words[: len(each)]) == each), None)
        if name and not _OUT_OF_SIGHT.intersection(options):
            chosen = options.get("-n") or options.get("--namespace") or namespace
            scope = "" if options.get("-A", options.get("--all-namespaces", "false")) != "false" else chosen
            if requests := tuple(_requests(name, words[len(name) :], _literal(scope), minor)):
                yield Command(" ".join(("kubectl", *name)), at, requests)


def _invocations(container: Container) -> Iterator[tuple[list[str], Field]]:
    words = container.words()
    if not words or container.variable("KUBECONFIG"):
        return
    texts = [word for word, _ in words]
    program = PurePosixPath(texts[0]).name
    if program == "kubectl":
        yield texts[1:], words[0][1]
    elif program in _SHELLS:
        flags = [index for index, word in enumerate(texts[:-1]) if re.fullmatch("-[a-z]*c[a-z]*", word)]
        for script, at in words[flags[0] + 1 : flags[0] + 2] if flags else ():
            yield from ((arguments, at) for arguments in _in_script(script))
    elif container.image[0] == "kubectl" and not container.body.get("command"):
        yield texts, words[0][1]


def _in_script(script: str) -> Iterator[list[str]]:
    """Commands whose failure `||` catches are left out, and so is all of a script that sets up its own access."""
    if re.search(r"KUBECONFIG|kubectl\s+config\s|kubectl\s*\(\)|alias\s+kubectl", script):
        return
    text = re.sub(r"(^|(?<=\s))#[^\n'\"]*$|^\s*#.*$", "", _HERE_DOCUMENT.sub(r"\2", script), flags=re.M)
    lexer = shlex.shlex(text.replace("\\\n", " ") + "\n", posix=True, punctuation_chars="();|&\n`")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:
        return
    words: list[str] = []
    for token in tokens:
        if not token or token.strip("();|&\n`"):
            words += [token] if words or token not in _BEFORE_A_COMMAND else []
            continue
        if words and PurePosixPath(words[0]).name == "kubectl" and not token.startswith("||"):
            yield [word for word in words[1:] if not re.match(r"\d?[<>]", word)]
        words = []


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


def _requests(command: tuple[str, ...], words: list[str], namespace: str, minor: int) -> Iterator[Access]:
    # What follows the objects may be labels or images to set.
    words = [word for word in words if "=" not in word and not word.endswith("-")]
    if words and "/" in words[0]:
        objects = [(kind, name) for kind, _, name in (word.partition("/") for word in words) if name]
    else:
        names = [""] if command == ("create",) else words[1:] or [""]
        objects = [(kind, name) for word in words[:1] for kind in word.split(",") for name in names]
    for kind, name in objects:
        if not (api := _resources(minor).get(kind.lower())):
            continue
        for entry in _COMMANDS[command][not name]:
            verb, slash, subresource = entry.partition("/")
            its_name = _literal(name) or ("" if verb in ("list", "create") else UNKNOWN)
            scope = namespace if api.namespaced else its_name if api.plural == "namespaces" and verb != "list" else ""
            yield Access(verb, group_of(api.api_version), f"{api.plural}{slash}{subresource}", scope, its_name)


def _literal(word: str) -> str:
    return UNKNOWN if "$" in word else word


@cache
def _resources(minor: int) -> dict[str, apis.BuiltinApi]:
    """By every name that kubectl takes. The core group comes first, and so wins."""
    found: dict[str, apis.BuiltinApi] = {}
    for api in apis.served(minor):
        for name in (api.plural, api.kind.lower(), *_SHORT_NAMES.get(api.plural, ())):
            found.setdefault(name, api)
            found.setdefault(f"{name}.{group_of(api.api_version)}", api)
    return found
