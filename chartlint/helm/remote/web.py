"""HTTP requests with limits, retries and redirects. No message repeats what a server said, or a URL's query."""

import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from urllib3 import BaseHTTPResponse, Timeout, exceptions

from chartlint import __version__
from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.addresses import MIRROR_REMEDY, Url, check_url
from chartlint.helm.remote.connections import pool_for
from chartlint.helm.remote.helm_home import Tls
from chartlint.helm.remote.store import Store

CONNECT_SECONDS = 5.0
SILENCE_SECONDS = 30.0
DOWNLOAD_SECONDS = 180.0
PAUSES = (0.5, 2.0)  # before each retry
_LONGEST_PAUSE = 10
_MOST_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_OVERLOADED = (429, 502, 503, 504)
_LATER = f"try again later, or {MIRROR_REMEDY}"


@dataclass(frozen=True, repr=False)
class Request:
    url: Url
    limit: int  # bytes, after decompression
    authorization: str = ""
    tls: Tls = field(default_factory=Tls)
    headers: Mapping[str, str] = field(default_factory=dict)
    form: bytes | None = None  # makes it a POST


@dataclass(frozen=True, repr=False)
class Answer:
    url: Url  # after redirects
    status: int
    headers: Mapping[str, str]
    body: bytes  # empty unless the status is 200


class _DownError(CannotRenderError):
    pass


class _BrokenOffError(_DownError):
    pass


def send(request: Request, store: Store) -> Answer:
    """Follows redirects. The login and the client certificate stay with the origin that they are meant for."""
    for _ in range(_MOST_REDIRECTS):
        answer = _from_host(request, store)
        if answer.status not in _REDIRECTS or "Location" not in answer.headers or request.form:
            return answer
        here, there = request.url, request.url.join(answer.headers["Location"])
        if (here.scheme, there.scheme) == ("https", "http"):
            raise CannotRenderError(f"{here.authority} redirects from https to plain http", MIRROR_REMEDY)
        if there.origin != here.origin:
            request = replace(request, authorization="", tls=for_strangers(request.tls))
        request = replace(request, url=there)
    raise CannotRenderError(f"{request.url.authority} redirects without end", MIRROR_REMEDY)


def for_strangers(tls: Tls) -> Tls:
    return replace(tls, cert_file="", key_file="")


def body_of(answer: Answer, repository: str, login_remedy: str) -> bytes:
    if answer.status == 200:
        return answer.body
    if answer.status in (401, 403):
        raise CannotRenderError(f"{repository} refuses access (HTTP {answer.status})", login_remedy)
    raise CannotRenderError(f"{repository} answers HTTP {answer.status}", f"check the address, or {MIRROR_REMEDY}")


def _from_host(request: Request, store: Store) -> Answer:
    check_url(request.url)
    host = ("host", request.url.origin)
    store.raise_failure(host)
    try:
        answer = _with_retries(request)
        if answer.status in _OVERLOADED:
            raise _DownError(f"{request.url.authority} is not serving (HTTP {answer.status})", _LATER)
    except _DownError as error:
        store.note_failure(host, error)
        raise
    return answer


def _with_retries(request: Request) -> Answer:
    for pause in PAUSES:
        try:
            answer = _once(request)
        except _BrokenOffError:
            asked = ""
        else:
            if answer.status not in (500, *_OVERLOADED):
                return answer
            asked = answer.headers.get("Retry-After", "")
        time.sleep(min(float(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause)
    return _once(request)


def _once(request: Request) -> Answer:
    headers = {"User-Agent": f"chartlint/{__version__}", **request.headers}
    if request.authorization:
        headers["Authorization"] = request.authorization
    try:
        response = pool_for(request.url, request.tls).urlopen(
            "POST" if request.form else "GET",
            request.url.whole,
            body=request.form,
            headers=headers,
            redirect=False,
            retries=False,
            preload_content=False,
            timeout=Timeout(connect=CONNECT_SECONDS, read=SILENCE_SECONDS),
        )
        try:
            body = b"".join(_chunks(response, request)) if response.status == 200 else b""
        finally:
            response.close()  # drops the connection only if something is left unread
            response.release_conn()
    except (exceptions.HTTPError, OSError) as error:
        raise _explained(error, request.url.authority) from None
    return Answer(request.url, response.status, response.headers, body)


def _chunks(response: BaseHTTPResponse, request: Request) -> Iterator[bytes]:
    host, room, deadline = request.url.authority, request.limit, time.monotonic() + DOWNLOAD_SECONDS
    # Some servers label a .tgz as gzip-encoded. Its digest is that of the packed bytes.
    while chunk := response.read1(2**18, decode_content="Accept-Encoding" in request.headers):
        room -= len(chunk)
        if room < 0:
            raise CannotRenderError(f"{host} sends more than the limit of {request.limit >> 20} MiB", MIRROR_REMEDY)
        if time.monotonic() > deadline:
            raise _DownError(f"{host} did not answer in time", _LATER)
        yield chunk


def _explained(error: Exception, host: str) -> CannotRenderError:
    cause = next((each for each in reversed(error.args) if isinstance(each, Exception)), error)
    if isinstance(error, exceptions.ProxyError):
        return _DownError(f"the proxy does not connect to {host}", "check HTTPS_PROXY, HTTP_PROXY and NO_PROXY")
    if isinstance(cause, ssl.SSLCertVerificationError):
        remedy = "name its CA in SSL_CERT_FILE, or with `helm repo add --ca-file`"
        return CannotRenderError(f"the certificate of {host} is not trusted", remedy)
    if isinstance(cause, ssl.SSLError):
        remedy = "check that it speaks https, and whether it needs `helm repo add --cert-file`"
        return CannotRenderError(f"no TLS connection to {host} can be made", remedy)
    if isinstance(cause, TimeoutError | exceptions.TimeoutError):
        return _DownError(f"{host} did not answer in time", _LATER)
    if isinstance(cause, socket.gaierror | ConnectionRefusedError) or type(cause) is OSError:
        return _DownError(f"{host} cannot be reached", _LATER)
    return _BrokenOffError(f"{host} breaks the connection off", _LATER)
