"""The checks that many fields share: names, numbers, labels and selectors. Most pass a field that is unset or empty."""

import re
from collections.abc import Iterable, Iterator

from chartlint.kube.validation.field import Check, FieldNode, ValidationError, before, every, since

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(?:\.{_LABEL})*"
_WORD = r"[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?"
_KEY = re.compile(rf"(?:(?=[^/]{{1,253}}/){_SUBDOMAIN}/)?(?=.{{1,63}}\Z){_WORD}", re.A)
_LEAVE_OUT = "leave it out; in a template, wrap the line in `with`"
OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_MANAGED_BY = "app.kubernetes.io/managed-by"
_LONGEST_QUOTE = 80
_MOST_ANNOTATION_BYTES = 256 * 1024


def quoted(value: object) -> str:
    text = str(value).encode("unicode_escape").decode()
    return f'"{text[:_LONGEST_QUOTE]}{"…" if len(text) > _LONGEST_QUOTE else ""}"'


def size_of(text: str) -> int:
    return len(text.encode(errors="replace"))


def filled(node: FieldNode) -> Iterator[ValidationError]:
    """Like `required`, but the server reports "Invalid value"."""
    if not node:
        yield node.lacks(outcome="Invalid value")


def not_empty(node: FieldNode) -> Iterator[ValidationError]:
    """For an optional field in which the server treats "" as a value."""
    if node.value == "":
        yield node.rejected("is empty", "Invalid value", _LEAVE_OUT)


def unset_or(*allowed: str) -> Check:
    """Like `one_of`, but "" does not mean the default."""

    def check(node: FieldNode) -> Iterator[ValidationError]:
        if node.value is not None and node.value not in allowed:
            complaint = f"is {quoted(node.value)}, not one of {', '.join(allowed)}"
            yield node.rejected(complaint, "Unsupported value", "" if node else _LEAVE_OUT)

    return check


def chosen(node: FieldNode) -> Iterator[ValidationError]:
    """Like `required`, but the server reports "Unsupported value"."""
    if not node:
        yield node.lacks(outcome="Unsupported value")


def one_of(*allowed: str, outcome: str = "Unsupported value") -> Check:
    def check(node: FieldNode) -> Iterator[ValidationError]:
        if node and node.value not in allowed:
            yield node.rejected(f"is {quoted(node.value)}, not one of {', '.join(allowed)}", outcome)

    return check


def between(least: int, most: int | None = None) -> Check:
    def check(node: FieldNode) -> Iterator[ValidationError]:
        if isinstance(node.value, int) and not least <= node.value <= (node.value if most is None else most):
            wanted = f"at least {least}" if most is None else f"between {least} and {most}"
            yield node.rejected(f"is {node.value}, but must be {wanted}", "Invalid value")

    return check


def text(pattern: str, wanted: str, outcome: str, longest: int | None = None) -> Check:
    flags = re.A | re.S

    def check(node: FieldNode) -> Iterator[ValidationError]:
        if not (node and isinstance(node.value, str)):
            return
        if longest and size_of(node.value) > longest:
            yield too_long(node, longest)
        elif not re.fullmatch(pattern, node.value, flags):
            yield node.rejected(f"is {quoted(node.value)}, but {wanted}", outcome)

    return check


def too_long(node: FieldNode, longest: int) -> ValidationError:
    return node.rejected(
        f"has {size_of(node.value)} characters, and the limit is {longest}",
        f"must be no more than {longest} characters",
        f'shorten it; in a template, end with `trunc {longest} | trimSuffix "-"`, after any suffix is added',
    )


def exactly_one(*names: str, none: str, several: str) -> Check:
    """`none` and `several` are the server's messages for the two errors."""

    def check(node: FieldNode) -> Iterator[ValidationError]:
        found = [name for name in names if name in node]
        if not found:
            yield node.lacks(f"needs one of {', '.join(names)}", none)
        elif len(found) > 1:
            yield node[found[1]].rejected(
                f"cannot be set beside {found[0]}", several, "Helm merges maps: set the unwanted one to null in values"
            )

    return check


def distinct(nodes: Iterable[FieldNode], outcome: str = "Duplicate value") -> Iterator[ValidationError]:
    seen = set()
    for node in filter(None, nodes):
        if node.value in seen:
            yield node.rejected(f"is {quoted(node.value)}, which is already taken", outcome)
        seen.add(node.value)


def repeats(items: Iterable[FieldNode], **defaults: object) -> Iterator[tuple[FieldNode, tuple[object, ...]]]:
    """Each item that equals an earlier one in the fields that `defaults` names, with the values of those fields."""
    seen = set()
    for item in items:
        values = tuple(item[name].value or default for name, default in defaults.items())
        if values in seen:
            yield item, values
        seen.add(values)


def unique(key: str, outcome: str = "Duplicate value") -> Check:
    return lambda node: distinct((item[key] for item in node), outcome)


_EDGES = "with a letter or digit at each end"
dns_label = text(_LABEL, f"may hold only a-z, 0-9 and '-', {_EDGES}", "Invalid value", 63)
subdomain = text(
    _SUBDOMAIN,
    f"may hold only a-z, 0-9, '-' and '.', {_EDGES}",
    "RFC 1123 subdomain must consist of lower case alphanumeric characters",
    253,
)
host = text(rf"(?:\*\.)?{_SUBDOMAIN}", "must be a lowercase DNS name, or one after `*.`", "Invalid value", 253)
label_value = text(
    _WORD,
    f"may hold only letters, digits, '-', '_' and '.', {_EDGES}",
    "a valid label must be an empty string or consist of alphanumeric characters",
    63,
)
label_key = text(_KEY.pattern, "is not a valid label key", "Invalid value")
data_key = text(r"(?!\.\.|\.\Z)[-\w.]+", "may hold only letters, digits, '-', '_' and '.'", "Invalid value", 253)
descending_path = text(r"(?!/|(?:.*/)?\.\.(?:/|\Z)).*", "must be relative, with no `..`", "Invalid value")
port_name = text(
    rf"(?=.*[a-z])(?!.*--){_LABEL}", "a port's name needs a letter, and only a-z, 0-9 and '-'", "Invalid value", 15
)
protocol = one_of("TCP", "UDP", "SCTP")
not_negative = between(0)
port_or_unset = between(0, 65535)
address = text(r"[0-9a-fA-F:.]+", "must be an IP address", "Invalid value")
percentage = text(r"[0-9]+%", "must be a percentage, or a number without quotes", "Invalid value")


def port(node: FieldNode) -> Iterable[ValidationError]:
    """A number or a name."""
    if isinstance(node.value, str) and node.value.isdecimal():
        complaint = f"is the string {quoted(node.value)}, which is read as a port name"
        return [node.rejected(complaint, "must contain at least one letter", "remove the quotes")]
    return port_name(node) if isinstance(node.value, str) else port_or_unset(node)


def labels(node: FieldNode) -> Iterator[ValidationError]:
    for key, value in node.entries():
        if not _KEY.fullmatch(key):
            yield _bad_key(value)
        yield from label_value(value)


def annotations(node: FieldNode) -> Iterator[ValidationError]:
    yield from (_bad_key(value) for key, value in node.entries() if not _KEY.fullmatch(key.lower()))
    size = sum(size_of(key + value.value) for key, value in node.entries())
    if size > _MOST_ANNOTATION_BYTES:
        yield node.rejected(f"hold {size} bytes, and the limit is {_MOST_ANNOTATION_BYTES}", "annotations: Too long")


def _bad_key(node: FieldNode) -> ValidationError:
    advice = f"a key has at most 63 letters, digits, '-', '_' and '.', {_EDGES}, after an optional DNS name and '/'"
    return node.rejected("has an invalid key", "Invalid value", advice)


_path_segment = text(r"(?!\.\.?\Z)[^/%]*", "may not hold '/' or '%'", "metadata.name: Invalid value: …: may not")
_starts_with_letter = text(
    r"[^0-9].*", "must start with a letter", "a DNS-1035 label must consist of lower case alphanumeric characters"
)


def _at_most(longest: int) -> Check:
    return lambda node: [too_long(node, longest)] if len(node.value or "") > longest else []


_NAMES: dict[str, tuple[Check, ...]] = {
    **dict.fromkeys(
        [
            *("ConfigMap", "Endpoints", "LimitRange", "PersistentVolume", "PersistentVolumeClaim", "Pod"),
            *("ReplicationController", "ResourceQuota", "Secret", "ServiceAccount", "DaemonSet", "Deployment"),
            *("ReplicaSet", "Job", "HorizontalPodAutoscaler", "Ingress", "IngressClass", "NetworkPolicy"),
            *("PriorityClass", "StorageClass", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"),
        ],
        (subdomain,),
    ),
    "CronJob": (_at_most(52), subdomain),  # the controller adds 11 characters to name a Job
    "Namespace": (dns_label,),
    "Service": (dns_label, before(36, _starts_with_letter)),
    "StatefulSet": (since(27, dns_label), subdomain),
}


def name_checks(builtin_kind: str) -> tuple[Check, ...]:
    """An empty kind means a custom resource."""
    return _NAMES.get(builtin_kind, (_path_segment,)) if builtin_kind else (subdomain,)


def own_labels(node: FieldNode) -> Iterator[ValidationError]:
    """Check an object's labels, except `app.kubernetes.io/managed-by`, which Helm overwrites."""
    return (rejection for rejection in labels(node) if rejection.path[-1] != _MANAGED_BY)


def requirement(*operators: str) -> Check:
    """A term of a selector."""

    def check(node: FieldNode) -> Iterator[ValidationError]:
        operator = node["operator"].value
        if operator not in operators:
            yield node["operator"].rejected(f"must be one of {', '.join(operators)}", "Invalid value")
        elif operator in ("In", "NotIn") and not node["values"]:
            yield node["values"].lacks(f"is required with {operator}")
        elif operator in ("Exists", "DoesNotExist") and node["values"]:
            yield node["values"].rejected(f"cannot be set with {operator}", "Forbidden")

    return check


def selector(node: FieldNode) -> Iterator[ValidationError]:
    """The server does not validate every selector, so the tables list this check field by field."""
    yield from labels(node["matchLabels"])
    for term in node["matchExpressions"]:
        yield from (*filled(term["key"]), *label_key(term["key"]), *requirement(*OPERATORS)(term))
        yield from since(27, every(label_value))(term["values"])
