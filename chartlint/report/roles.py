"""An installer's minimal permissions as Roles, a ClusterRole and their bindings, ready to apply."""

from collections.abc import Iterator, Sequence

from chartlint.analysis.rbac.least_privilege import LeastRule
from chartlint.analysis.rbac.wording import flow, scalar
from chartlint.kube.rbac.bindings import account_of
from chartlint.kube.rbac.rules import GROUP
from chartlint.model.wording import some
from chartlint.report.terminal import printable


def write(name: str, user: str, rules: Sequence[LeastRule], remarks: Sequence[str], *, with_account: bool) -> str:
    documents = [_account(user)] if with_account else []
    for namespace in sorted({rule.namespace for rule in rules}, key=lambda name: (not name, name)):
        documents.append(_role(name, namespace, [rule for rule in rules if rule.namespace == namespace]))
        documents.append(_binding(name, namespace, user))
    lines = [*map(_comment, remarks), *(line for document in documents for line in ("---", *document))]
    return "".join(f"{line}\n" for line in lines)


def _account(user: str) -> Iterator[str]:
    namespace, name = account_of(user) or ("", "")
    yield from ("apiVersion: v1", "kind: ServiceAccount", *_metadata(name, namespace))


def _role(name: str, namespace: str, rules: Sequence[LeastRule]) -> Iterator[str]:
    yield from (f"apiVersion: {GROUP}/v1", f"kind: {_kind(namespace)}", *_metadata(name, namespace), "rules:")
    previous = ""
    for rule in rules:
        reason = _comment(_reason(rule.purposes))
        if reason != previous:
            yield f"  {reason}"
        previous = reason
        if rule.urls:
            yield f"  - nonResourceURLs: {flow(rule.urls)}"
        else:
            yield f"  - apiGroups: {flow([rule.group])}"
            yield f"    resources: {flow(rule.resources)}"
        if rule.names:
            yield f"    resourceNames: {flow(rule.names)}"
        yield f"    verbs: {flow(rule.verbs)}"


def _reason(purposes: Sequence[str]) -> str:
    """`to manage A and B; to grant C`."""
    objects: dict[str, list[str]] = {}
    for purpose in purposes:
        action, _, rest = purpose.partition(" ")
        objects.setdefault(action, []).append(rest)
    return "; ".join(f"to {action} {some(names, 2)}" for action, names in objects.items())


def _binding(name: str, namespace: str, user: str) -> Iterator[str]:
    yield from (f"apiVersion: {GROUP}/v1", f"kind: {_kind(namespace)}Binding", *_metadata(name, namespace))
    yield from ("roleRef:", f"  apiGroup: {GROUP}", f"  kind: {_kind(namespace)}", f"  name: {scalar(name)}")
    yield "subjects:"
    if account := account_of(user):
        home, account_name = map(scalar, account)
        yield from ("  - kind: ServiceAccount", f"    name: {account_name}", f"    namespace: {home}")
    else:
        yield from (f"  - apiGroup: {GROUP}", "    kind: User", f"    name: {scalar(user)}")


def _kind(namespace: str) -> str:
    return "Role" if namespace else "ClusterRole"


def _metadata(name: str, namespace: str) -> list[str]:
    return ["metadata:", f"  name: {scalar(name)}", *([f"  namespace: {scalar(namespace)}"] if namespace else [])]


def _comment(text: str) -> str:
    return f"# {printable(text)}"
