"""Connection pools: with the user's certificates, through the user's proxy, and never to a forbidden address."""

import contextlib
import os
import socket
import ssl
from functools import cache, partial
from ipaddress import ip_network
from typing import Any
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from urllib3 import HTTPConnectionPool, HTTPSConnectionPool, PoolManager, ProxyManager
from urllib3.connection import HTTPConnection, HTTPSConnection

from chartlint.helm.errors import CannotRenderError, NetworkError
from chartlint.helm.remote.addresses import (
    Url,
    addresses_of,
    check_address,
    is_loopback,
    is_private,
    numeric,
    resolves_to_private,
)
from chartlint.helm.remote.helm_home import Tls, basic
from chartlint.model.unchecked import UncheckedKind


class PrivateAddressError(Exception):
    """Nothing was sent: the host is in a loopback or private network."""


class ConnectError(Exception):
    """No connection was established. urllib3 would report a time-out of this step as one of reading."""


def pool_for(url: Url, tls: Tls, *, public_only: bool) -> PoolManager:
    proxy = proxy_for(url)
    # A proxy resolves names itself, so only the local DNS result can be checked.
    if proxy and public_only and resolves_to_private(url):
        raise PrivateAddressError
    # A forked worker must not share its parent's sockets.
    return _pool(
        os.getpid(), os.environ.get("SSL_CERT_FILE"), tls if url.scheme == "https" else None, proxy, public_only
    )


def proxy_for(url: Url) -> Url | None:
    """As Go chooses it: never for loopback, and NO_PROXY may list address ranges."""
    proxies = getproxies_environment()
    proxy = proxies.get(url.scheme)
    if not proxy or is_loopback(url.host) or proxy_bypass_environment(f"{url.host}:{url.port}", proxies):
        return None
    if number := numeric(url.host):
        for entry in proxies.get("no", "").split(","):
            with contextlib.suppress(ValueError):
                if number in ip_network(entry.strip(), strict=False):
                    return None
    try:
        return Url.parse(proxy if "://" in proxy else f"http://{proxy}")
    except CannotRenderError:
        raise NetworkError(f"{url.scheme.upper()}_PROXY is not an http or https URL", "fix or unset it") from None


@cache
def _pool(_process: int, _trusted: str | None, tls: Tls | None, proxy: Url | None, public_only: bool) -> PoolManager:
    settings = {"ssl_context": _context(tls), "cert_reqs": "REQUIRED" if tls.verify else "NONE"} if tls else {}
    if proxy:
        headers = {"Proxy-Authorization": basic(*proxy.user)} if proxy.user else {}
        return ProxyManager(proxy.origin, proxy_headers=headers, **settings)  # type: ignore[arg-type]
    manager = PoolManager(**settings)  # type: ignore[arg-type]
    pools: dict[str, Any] = {
        "http": partial(_Pool, public_only=public_only),
        "https": partial(_TlsPool, public_only=public_only),
    }
    manager.pool_classes_by_scheme = pools
    return manager


def _context(tls: Tls) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=tls.ca_file or None)
        if tls.cert_file:
            context.load_cert_chain(tls.cert_file, tls.key_file or None, password="")  # never ask at the terminal
    except OSError:
        files = ", ".join(filter(None, (tls.ca_file, tls.cert_file, tls.key_file)))
        raise CannotRenderError(
            f"the certificates of its repository cannot be read ({files})",
            "run `helm repo add` for it again",
            UncheckedKind.FILE,
        ) from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Go accepts many company CAs that strict mode rejects
    context.check_hostname = tls.verify
    return context


class _Connection(HTTPConnection):
    def __init__(self, *arguments: Any, public_only: bool, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._public_only = public_only

    def _new_conn(self) -> socket.socket:
        try:
            return self._connect_checked()
        except OSError as error:
            raise ConnectError(error) from None

    def _connect_checked(self) -> socket.socket:
        """Connect to the addresses that were checked, because a second DNS lookup could return others."""
        addresses = addresses_of(self.host, self.port)
        for address in addresses:
            check_address(self.host, address)
        if self._public_only and any(map(is_private, addresses)):
            raise PrivateAddressError
        # Try at most three; the last is likely of the other IP family.
        *first, last = addresses[:2] + addresses[2:][-1:]
        for address in first:
            with contextlib.suppress(OSError):
                return self._connect(address)
        return self._connect(last)

    def _connect(self, address: str) -> socket.socket:
        return socket.create_connection((address, self.port), self.timeout)


class _TlsConnection(_Connection, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _TlsPool(HTTPSConnectionPool):
    ConnectionCls = _TlsConnection

    def _validate_conn(self, conn: HTTPSConnection) -> None:  # type: ignore[override]
        """Without urllib3's warning about a repository that the user added as unverified."""
        if conn.is_closed:
            conn.connect()
