"""Which addresses may be called. They come from the checked files, which may be untrusted."""

import contextlib
import re
import socket
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import quote, unquote, urljoin, urlsplit

from chartlint.flux.urls import retired
from chartlint.helm.errors import CannotRenderError, NetworkError
from chartlint.model.unchecked import UncheckedKind

MIRROR_REMEDY = "pass --chart-mirror with a directory that holds the chart"

_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*\.?|[0-9a-f.]*:[0-9a-f:.]+")
_RESERVED = ("example.com", "example.org", "example.net", "example", "test", "invalid")
# Where clouds serve a machine's own credentials, besides the link-local ranges.
_METADATA_NAMES = ("metadata", "metadata.google.internal", "metadata.goog")
_METADATA_ADDRESSES = (
    "100.100.100.200",
    "168.63.129.16",
    "192.0.0.192",
    "fd00:ec2::254",
    "fd00:ec2::23",
    "fd20:ce::254",
)
_NAT64 = ip_network("64:ff9b::/96")


@dataclass(frozen=True)
class Url:
    """A URL that is parsed once, so the checked host is the called host. `str()` omits the login and query."""

    scheme: str
    host: str
    port: int
    path: str
    query: str = field(default="", repr=False)
    user: tuple[str, str] | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, text: str) -> "Url":
        try:
            parts = urlsplit(text.strip())
            host = (parts.hostname or "").encode("idna").decode()
            if parts.scheme in _PORTS and _HOST.fullmatch(host):
                user = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
                port = parts.port or _PORTS[parts.scheme]
                return cls(parts.scheme, host, port, _escaped(parts.path), _escaped(parts.query), user)
        except ValueError:
            pass
        raise CannotRenderError("its chart's address is not a valid http, https or oci URL", MIRROR_REMEDY)

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def with_query(self) -> str:
        return f"{self}?{self.query}" if self.query else str(self)

    def __str__(self) -> str:
        return self.origin + self.path

    def join(self, reference: str) -> "Url":
        try:
            return Url.parse(urljoin(self.with_query, reference))
        except ValueError:
            raise NetworkError(f"{self.authority} points to an address that is not valid", MIRROR_REMEDY) from None


def check_url(url: Url) -> None:
    """Raise if the URL must not be called. No DNS lookup is done here."""
    name = url.host.rstrip(".")
    if any(f".{name}".endswith(f".{reserved}") for reserved in _RESERVED):
        reason = f"{name} is a name reserved for examples, so nothing is downloaded"
        raise CannotRenderError(reason, MIRROR_REMEDY, UncheckedKind.EXTERNAL)
    if gone := retired(str(url)):
        remedy = f"use {gone.successor}" if gone.successor else MIRROR_REMEDY
        raise CannotRenderError(f"the repository {gone.address} is retired", remedy, UncheckedKind.EXTERNAL)
    check_address(name, name)


def check_address(host: str, address: str) -> None:
    """Raise if `address`, which `host` resolves to, is link-local or a cloud metadata service."""
    number = numeric(address)
    if address in _METADATA_NAMES or (number and (number.is_link_local or str(number) in _METADATA_ADDRESSES)):
        raise CannotRenderError(f"{host} is a link-local or metadata address, which is never called", MIRROR_REMEDY)


def addresses_of(host: str, port: int) -> list[str]:
    return [str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]


def is_private(address: str) -> bool:
    """Loopback, a private network, or anything else that the internet does not route."""
    number = numeric(address)
    return bool(number and not number.is_global)


def resolves_to_private(url: Url) -> bool:
    try:
        return is_private(url.host) or any(map(is_private, addresses_of(url.host, url.port)))
    except OSError:
        return False


def is_in_cluster(host: str) -> bool:
    """The name of a Service, which Flux can resolve and a CI job usually cannot."""
    return host.rstrip(".").endswith((".svc", ".cluster.local"))


def is_loopback(host: str) -> bool:
    number = numeric(host)
    return number.is_loopback if number else host == "localhost"


def numeric(host: str) -> IPv4Address | IPv6Address | None:
    """The address in any spelling that a resolver takes, such as `0x7f.1`, or IPv4 within IPv6."""
    with contextlib.suppress(OSError):
        return IPv4Address(socket.inet_aton(host))
    try:
        number = ip_address(host.partition("%")[0])
    except ValueError:
        return None
    if isinstance(number, IPv6Address) and (number.ipv4_mapped or number in _NAT64):
        return IPv4Address(number.packed[-4:])
    return number


def _escaped(text: str) -> str:
    return quote(text, safe="%/:=&?~+!$,;'@()*[]")
