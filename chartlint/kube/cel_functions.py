"""The functions that Kubernetes adds to CEL. One that raises an error leaves its expression without a result."""

import ipaddress
import re
from collections.abc import Callable
from decimal import Decimal
from itertools import pairwise
from typing import Any

from chartlint.kube.objects import amount_of

_SIMPLE_URL = re.compile(r"[a-z][a-z0-9+.-]*://[\w.-]+(:\d+)?(/[\w./~-]*)?|/[\w./~-]*", re.A)


def _is_ip(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return "%" not in text and not getattr(address, "ipv4_mapped", None)


def _is_cidr(text: str) -> bool:
    address, _, bits = text.partition("/")
    if not (_is_ip(address) and re.fullmatch("0|[1-9][0-9]{0,2}", bits)):
        return False
    return int(bits) <= ipaddress.ip_address(address).max_prefixlen


def _is_url(text: str) -> bool:
    """Go's parser decides the rest in ways of its own."""
    if not _SIMPLE_URL.fullmatch(text) and (":" in text or text.startswith(("/", "*"))):
        raise ValueError(text)
    return bool(_SIMPLE_URL.fullmatch(text))


def _quantity(text: str) -> dict[str, str]:
    """The library has no opaque types, so a quantity is a map. Equal amounts give equal maps."""
    if (amount := amount_of(text)) is None:
        raise ValueError(text)
    return _of_amount(amount)


def _of_amount(amount: Decimal) -> dict[str, str]:
    return {"quantity": f"{amount.normalize():f}"}


def _amount(value: Any) -> Decimal:
    return Decimal(value["quantity"])


def _as_integer(quantity: Any) -> int:
    if _amount(quantity) % 1:
        raise ValueError(quantity)
    return int(_amount(quantity))


def _compare(one: Any, other: Any) -> int:
    return int(_amount(one).compare(_amount(other)))


# By the library's form of a signature, in which a method has its receiver first. Each with the type of its result.
FUNCTIONS: dict[str, tuple[str, Callable[..., Any]]] = {
    "isIP(string)": ("bool", _is_ip),
    "isCIDR(string)": ("bool", _is_cidr),
    "isURL(string)": ("bool", _is_url),
    "isQuantity(string)": ("bool", lambda text: amount_of(text) is not None),
    "quantity(string)": ("dyn", _quantity),
    "map.isGreaterThan(map)": ("bool", lambda one, other: _compare(one, other) > 0),
    "map.isLessThan(map)": ("bool", lambda one, other: _compare(one, other) < 0),
    "map.compareTo(map)": ("int", _compare),
    "map.add(map)": ("dyn", lambda one, other: _of_amount(_amount(one) + _amount(other))),
    "map.sub(map)": ("dyn", lambda one, other: _of_amount(_amount(one) - _amount(other))),
    "map.sign()": ("int", lambda quantity: int(_amount(quantity).compare(0))),
    "map.asInteger()": ("int", _as_integer),
    "map.asApproximateFloat()": ("double", lambda quantity: float(_amount(quantity))),
    "list.isSorted()": ("bool", lambda items: all(one <= other for one, other in pairwise(items))),
    "list.sum()": ("dyn", sum),
    "list.min()": ("dyn", min),
    "list.max()": ("dyn", max),
}
