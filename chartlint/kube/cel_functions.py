"""The functions that Kubernetes adds to CEL. One that raises an error leaves its expression without a result.

The library has no opaque types. So a quantity, URL, address, range or version is a map with one key, which names the
type. Equal values give equal maps.
"""

import ipaddress
import re
from collections.abc import Callable
from decimal import Decimal
from itertools import pairwise
from typing import Any

from chartlint.kube import go_patterns
from chartlint.kube.objects import amount_of

_SIMPLE_URL = re.compile(
    r"(?:(?P<scheme>[a-z][a-z0-9+.-]*)://(?P<host>(?P<hostname>[\w.-]+)(?::(?P<port>\d+))?)|(?=/(?!/)))"
    r"(?P<path>/[\w./~-]*)?",
    re.A,
)
_NUMBER, _WORD = "(0|[1-9][0-9]{0,17})", "(?:0|[1-9][0-9]{0,17}|[0-9]*[-a-zA-Z][-a-zA-Z0-9]*)"
_SEMVER = re.compile(
    rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-({_WORD}(?:\.{_WORD})*))?(?:\+[-a-zA-Z0-9]+(?:\.[-a-zA-Z0-9]+)*)?"
)


def _checked(value: Any, is_valid: object) -> Any:
    if not is_valid:
        raise ValueError(value)
    return value


def _is_ip(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return "%" not in text and not getattr(address, "ipv4_mapped", None)


def _ip(text: str) -> dict[str, str]:
    return {"ip": str(ipaddress.ip_address(_checked(text, _is_ip(text))))}


def _is_cidr(text: str) -> bool:
    address, _, bits = text.partition("/")
    if not (_is_ip(address) and re.fullmatch("0|[1-9][0-9]{0,2}", bits)):
        return False
    return int(bits) <= ipaddress.ip_address(address).max_prefixlen


def _cidr(text: str) -> dict[str, str]:
    return {"cidr": str(ipaddress.ip_interface(_checked(text, _is_cidr(text))))}


def _network(cidr: Any) -> Any:
    return ipaddress.ip_network(cidr["cidr"], strict=False)


def _contains_ip(cidr: Any, ip: Any) -> bool:
    return ipaddress.ip_address(ip["ip"]) in _network(cidr)


def _contains_cidr(cidr: Any, other: Any) -> bool:
    outer, inner = _network(cidr), _network(other)
    return bool(outer.version == inner.version and inner.subnet_of(outer))


def _is_url(text: str) -> bool:
    """Go's parser decides the rest in ways of its own."""
    is_simple = bool(_SIMPLE_URL.fullmatch(text))
    return bool(_checked(is_simple, is_simple or not (":" in text or text.startswith(("/", "*")))))


def _part_of_url(part: str) -> Callable[[Any], str]:
    return lambda url: _checked(found := _SIMPLE_URL.fullmatch(url["url"]), found)[part] or ""


def _quantity(text: str) -> dict[str, str]:
    return _of_amount(_checked(amount := amount_of(text), amount is not None))


def _of_amount(amount: Decimal) -> dict[str, str]:
    return {"quantity": f"{amount.normalize():f}"}


def _amount(value: Any) -> Decimal:
    return Decimal(value if isinstance(value, int) else value["quantity"])


def _semver(text: str) -> dict[str, str]:
    return {"semver": _checked(text, _SEMVER.fullmatch(text)).partition("+")[0]}


def _precedence(version: Any) -> tuple[Any, ...]:
    *numbers, before = _checked(found := _SEMVER.fullmatch(version["semver"]), found).groups()
    words = [(0, int(word)) if word.isdigit() else (1, word) for word in before.split(".")] if before else []
    return *map(int, numbers), not words, words


def _compare(one: Any, other: Any) -> int:
    first, second = map(_precedence if "semver" in one else _amount, (one, other))
    return int(first > second) - int(first < second)  # type: ignore[operator]


def _find_all(text: str, pattern: str, limit: int = -1) -> list[str]:
    found: list[str] = _checked(matches := go_patterns.find_all(pattern, text), matches is not None)
    return found if limit < 0 else found[:limit]


# By the library's form of a signature, in which a method has its receiver first. Each with the type of its result.
FUNCTIONS: dict[str, tuple[str, Callable[..., Any]]] = {
    "isIP(string)": ("bool", _is_ip),
    "ip(string)": ("dyn", _ip),
    "map.family()": ("int", lambda ip: ipaddress.ip_address(ip["ip"]).version),
    "map.isLoopback()": ("bool", lambda ip: ipaddress.ip_address(ip["ip"]).is_loopback),
    "map.isUnspecified()": ("bool", lambda ip: ipaddress.ip_address(ip["ip"]).is_unspecified),
    "isCIDR(string)": ("bool", _is_cidr),
    "cidr(string)": ("dyn", _cidr),
    "map.ip()": ("dyn", lambda cidr: _ip(cidr["cidr"].partition("/")[0])),
    "map.masked()": ("dyn", lambda cidr: _cidr(str(_network(cidr)))),
    "map.prefixLength()": ("int", lambda cidr: _network(cidr).prefixlen),
    "map.containsIP(map)": ("bool", _contains_ip),
    "map.containsIP(string)": ("bool", lambda cidr, text: _contains_ip(cidr, _ip(text))),
    "map.containsCIDR(map)": ("bool", _contains_cidr),
    "map.containsCIDR(string)": ("bool", lambda cidr, text: _contains_cidr(cidr, _cidr(text))),
    "isURL(string)": ("bool", _is_url),
    "url(string)": ("dyn", lambda text: {"url": _checked(text, _is_url(text))}),
    "map.getScheme()": ("string", _part_of_url("scheme")),
    "map.getHost()": ("string", _part_of_url("host")),
    "map.getHostname()": ("string", _part_of_url("hostname")),
    "map.getPort()": ("string", _part_of_url("port")),
    "map.getEscapedPath()": ("string", _part_of_url("path")),
    "isQuantity(string)": ("bool", lambda text: amount_of(text) is not None),
    "quantity(string)": ("dyn", _quantity),
    "map.add(map)": ("dyn", lambda one, other: _of_amount(_amount(one) + _amount(other))),
    "map.add(int)": ("dyn", lambda one, other: _of_amount(_amount(one) + _amount(other))),
    "map.sub(map)": ("dyn", lambda one, other: _of_amount(_amount(one) - _amount(other))),
    "map.sub(int)": ("dyn", lambda one, other: _of_amount(_amount(one) - _amount(other))),
    "map.sign()": ("int", lambda quantity: int(_amount(quantity).compare(0))),
    "map.asInteger()": ("int", lambda quantity: int(_checked(_amount(quantity), not _amount(quantity) % 1))),
    "map.asApproximateFloat()": ("double", lambda quantity: float(_amount(quantity))),
    "isSemver(string)": ("bool", lambda text: bool(_SEMVER.fullmatch(text))),
    "semver(string)": ("dyn", _semver),
    "map.major()": ("int", lambda version: _precedence(version)[0]),
    "map.minor()": ("int", lambda version: _precedence(version)[1]),
    "map.patch()": ("int", lambda version: _precedence(version)[2]),
    "map.isGreaterThan(map)": ("bool", lambda one, other: _compare(one, other) > 0),
    "map.isLessThan(map)": ("bool", lambda one, other: _compare(one, other) < 0),
    "map.compareTo(map)": ("int", _compare),
    "string.find(string)": ("string", lambda text, pattern: "".join(_find_all(text, pattern, 1))),
    "string.findAll(string)": ("list", _find_all),
    "string.findAll(string, int)": ("list", _find_all),
    "list.isSorted()": ("bool", lambda items: all(one <= other for one, other in pairwise(items))),
    "list.sum()": ("dyn", sum),
    "list.min()": ("dyn", min),
    "list.max()": ("dyn", max),
}
