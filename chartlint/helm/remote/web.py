"""HTTP requests with limits, retries and redirects. No message repeats what a server said, or a URL's query."""

import contextlib
import errno
import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from urllib3 import BaseHTTPResponse, Retry, Timeout, exceptions

from chartlint import __version__
from chartlint.helm.errors import CannotRenderError, NetworkError, NotFoundError
from chartlint.helm.remote.addresses import MIRROR_REMEDY, Url, check_url, is_in_cluster
from chartlint.helm.remote.connections import ConnectError, PrivateAddressError, pool_for
from chartlint.helm.remote.helm_home import Tls
from chartlint.helm.remote.pacing import SERVER_ERROR, SILENT, THROTTLED, UNREACHABLE, Host, TransientError
from chartlint.helm.remote.private_hosts import PrivateHosts
from chartlint.helm.remote.store import SharedState
from chartlint.model.unchecked import UncheckedKind

CONNECT_SECONDS = 5.0
SILENCE_SECONDS = 30.0
DOWNLOAD_SECONDS = 180.0
_MOST_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_TRANSIENT_STATUSES = {429: THROTTLED} | dict.fromkeys((408, 500, 502, 503, 504), SERVER_ERROR)
_LOCAL_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE)


@dataclass(frozen=True, repr=False)
class HttpRequest:
    url: Url
    limit: int  # bytes, after decompression
    authorization: str = ""
    tls: Tls = field(default_factory=Tls)
    headers: Mapping[str, str] = field(default_factory=dict)
    form: bytes | None = None  # makes it a POST


@dataclass(frozen=True, repr=False)
class HttpResponse:
    url: Url  # after redirects
    status: int
    headers: Mapping[str, str]
    body: bytes  # empty unless the status is 200


@dataclass(frozen=True)
class Client:
    """Sends the requests for one chart repository."""

    repository: Url
    shared: SharedState
    private_hosts: PrivateHosts | None

    def send(self, request: HttpRequest) -> HttpResponse:
        """Follows redirects. The login and the client certificate stay with the origin that they are meant for."""
        for _ in range(_MOST_REDIRECTS):
            answer = self._if_allowed(request)
            if answer.status not in _REDIRECTS or "Location" not in answer.headers or request.form:
                return answer
            here, there = request.url, request.url.join(answer.headers["Location"])
            if there.origin != here.origin:
                request = replace(request, authorization="", tls=request.tls.without_client_certificate())
            request = replace(request, url=there)
        raise NetworkError(f"{request.url.authority} redirects too many times", MIRROR_REMEDY)

    def _if_allowed(self, request: HttpRequest) -> HttpResponse:
        check_url(request.url)
        if self.private_hosts:
            with contextlib.suppress(PrivateAddressError):
                return self._paced(request, public_only=True)
            if not self.private_hosts.allows(request.url, self.repository):
                host = request.url.authority
                raise CannotRenderError(
                    f"{host} is a loopback or private address that the base does not name, so it is not called",
                    f"if you trust it, pass --allow-host {host}",
                    UncheckedKind.EXTERNAL,
                )
        return self._paced(request, public_only=False)

    def _paced(self, request: HttpRequest, *, public_only: bool) -> HttpResponse:
        host = Host(request.url.origin, self.shared)
        # A host that is failing gets less time to answer.
        silence = CONNECT_SECONDS if host.health.strikes >= SILENT.strikes else SILENCE_SECONDS
        return host.call(lambda: _once(request, silence, public_only=public_only))


def body_of(answer: HttpResponse, repository: str, login_remedy: str) -> bytes:
    if answer.status == 200:
        return answer.body
    if answer.status in (401, 403):
        raise NetworkError(f"{repository} denies access (HTTP {answer.status})", login_remedy)
    error = NotFoundError if answer.status == 404 else NetworkError
    raise error(f"{repository} answers HTTP {answer.status}", f"check the address, or {MIRROR_REMEDY}")


def _once(request: HttpRequest, silence: float, *, public_only: bool) -> HttpResponse:
    headers = {"User-Agent": f"chartlint/{__version__}", **request.headers}
    if request.authorization:
        headers["Authorization"] = request.authorization
    try:
        response = pool_for(request.url, request.tls, public_only=public_only).urlopen(
            "POST" if request.form else "GET",
            request.url.with_query,
            body=request.form,
            headers=headers,
            redirect=False,
            retries=False,
            preload_content=False,
            timeout=Timeout(connect=CONNECT_SECONDS, read=silence),
        )
        try:
            body = b"".join(_chunks(response, request)) if response.status == 200 else b""
        finally:
            response.close()  # drops the connection only if something is left unread
            response.release_conn()
    except (exceptions.HTTPError, OSError, ConnectError) as error:
        raise _explained(error, request.url) from None
    if policy := _TRANSIENT_STATUSES.get(response.status):
        reason = f"{request.url.authority} is not available (HTTP {response.status})"
        raise TransientError(reason, policy, retry_after=_retry_after(response))
    return HttpResponse(request.url, response.status, response.headers, body)


def _retry_after(response: BaseHTTPResponse) -> float:
    try:
        return Retry().get_retry_after(response) or 0
    except (exceptions.InvalidHeader, ValueError, OverflowError):
        return 0


def _chunks(response: BaseHTTPResponse, request: HttpRequest) -> Iterator[bytes]:
    host, room, deadline = request.url.authority, request.limit, time.monotonic() + DOWNLOAD_SECONDS
    # Some servers label a .tgz as gzip-encoded. Its digest is that of the packed bytes.
    while chunk := response.read1(2**18, decode_content="Accept-Encoding" in request.headers):
        room -= len(chunk)
        if room < 0:
            raise CannotRenderError(f"{host} sends more than the limit of {request.limit >> 20} MiB", MIRROR_REMEDY)
        if time.monotonic() > deadline:
            raise TransientError(f"{host} did not answer in time", SILENT)
        yield chunk


def _explained(error: Exception, url: Url) -> CannotRenderError:
    host = url.authority
    cause = next((argument for argument in reversed(error.args) if isinstance(argument, Exception)), error)
    if isinstance(cause, OSError) and cause.errno in _LOCAL_ERRORS:
        return CannotRenderError(f"nothing can be downloaded: {cause.strerror}", kind=UncheckedKind.FILE)
    if is_in_cluster(url.host) and (isinstance(cause, socket.gaierror) or isinstance(error, exceptions.ProxyError)):
        return CannotRenderError(f"{host} is reachable only inside a cluster", MIRROR_REMEDY, UncheckedKind.EXTERNAL)
    if isinstance(error, exceptions.ProxyError):
        remedy = "check HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
        return TransientError(f"the proxy does not connect to {host}", UNREACHABLE, remedy)
    if isinstance(error, ConnectError):
        return TransientError(f"{host} cannot be reached", UNREACHABLE)
    if isinstance(cause, ssl.SSLCertVerificationError):
        remedy = "name its CA in SSL_CERT_FILE, or with `helm repo add --ca-file`"
        return NetworkError(f"the certificate of {host} is not trusted", remedy)
    if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
        remedy = "check that it speaks https, and whether it needs `helm repo add --cert-file`"
        return NetworkError(f"cannot open a TLS connection to {host}", remedy)
    if isinstance(cause, TimeoutError | exceptions.TimeoutError):
        return TransientError(f"{host} did not answer in time", SILENT)
    return TransientError(f"{host} closed the connection early", SERVER_ERROR)
