"""The HTTP side of the webhook."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST

from chartlint.admission.callers import CONFIGURATION, DEFAULT_PATH, Callers
from chartlint.admission.decision import Decision
from chartlint.admission.metrics import Metrics
from chartlint.admission.protocol import AdmissionRequest, MalformedError, answer, read_request
from chartlint.admission.reviewer import Reviewer
from chartlint.flux.durations import seconds_in
from chartlint.model.data import text_at

_log = logging.getLogger(__name__)

_DEFAULT_SECONDS, _MAX_SECONDS = 10, 30
# A review holds the old and the new object, each of up to 3 MiB.
MAX_BODY = 8 * 2**20
_ALL_LARGE_BODIES = 2 * MAX_BODY
_SMALL_BODY = 2**16


def create_app(reviewer: Reviewer) -> web.Application:
    inventory = reviewer.inventory
    metrics, bodies, callers = Metrics(inventory), _BodyReader(), Callers(inventory.informers.get(CONFIGURATION))

    async def validate(call: web.Request) -> web.Response:
        start = time.monotonic()
        if not await callers.may_call(call.path):
            raise web.HTTPForbidden(text="this is not the path of the webhook's configuration")
        timeout = min(seconds_in(call.query.get("timeout", "")) or _DEFAULT_SECONDS, _MAX_SECONDS)
        async with bodies.reading(call, start + timeout) as body:
            try:
                request = read_request(body)
            except MalformedError as error:
                raise web.HTTPBadRequest(text=str(error)) from None
            # The API server rounds the time that it has left up to whole seconds.
            decision = await reviewer.decide(request, start + max(timeout - 1, 0.6 * timeout))
        seconds = time.monotonic() - start
        metrics.count(decision, seconds)
        _log_review(request, decision, seconds)
        return web.json_response(answer(request.uid, decision.reasons, decision.warnings))

    async def healthz(_call: web.Request) -> web.Response:
        return web.json_response({"alive": True})

    async def readyz(_call: web.Request) -> web.Response:
        unready = inventory.unready
        return web.json_response({"ready": not unready, "waiting_for": unready}, status=503 if unready else 200)

    async def scrape(_call: web.Request) -> web.Response:
        return web.Response(body=metrics.text(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    @web.middleware
    async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except web.HTTPClientError as error:
            metrics.bad_requests.labels(error.status).inc()
            return web.json_response({"error": error.text}, status=error.status)

    app = web.Application(middlewares=[errors_as_json])
    app.router.add_post(DEFAULT_PATH, validate)
    app.router.add_post(DEFAULT_PATH + "/{token}", validate)
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", scrape)])
    return app


def _log_review(request: AdmissionRequest, decision: Decision, seconds: float) -> None:
    level = logging.DEBUG if decision.verdict == "skipped" else logging.INFO
    if decision.fail_open_cause:
        level = logging.WARNING
    if _log.isEnabledFor(level):
        fields = {
            "verdict": decision.verdict,
            "mode": decision.mode,
            "operation": request.operation,
            "kind": request.kind,
            "namespace": request.namespace,
            "name": request.name,
            "user": text_at(request.user, "username"),
            "dry_run": request.is_dry_run,
            "findings": sorted({f"{finding.level}[{finding.rule}]" for finding in decision.findings}),
            "fail_open": decision.fail_open_reason or None,
            "milliseconds": round(seconds * 1000, 1),
            "uid": request.uid,
        }
        _log.log(level, "review", extra={"fields": fields})


class _BodyReader:
    """Limits memory. A large body stays unread in its socket until memory is free. A small one never waits."""

    def __init__(self) -> None:
        self._free = _ALL_LARGE_BODIES
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def reading(self, request: web.Request, deadline: float) -> AsyncIterator[bytes]:
        """Read the body and reserve its size until the block ends. `deadline` is a `time.monotonic` value."""
        size = request.content_length or MAX_BODY
        if size > MAX_BODY:
            raise _too_large()
        # Reserve memory only after data has arrived, so that a stalled client reserves none.
        body = await _read(request, _SMALL_BODY, deadline)
        reserved = 0 if len(body) < _SMALL_BODY else size
        while reserved > self._free:
            self._freed.clear()
            await self._freed.wait()
        self._free -= reserved
        try:
            body += await _read(request, MAX_BODY + 1 - len(body), deadline)
            if len(body) > MAX_BODY:
                raise _too_large()
            yield body
        finally:
            self._free += reserved
            self._freed.set()


async def _read(request: web.Request, max_bytes: int, deadline: float) -> bytes:
    try:
        async with asyncio.timeout_at(deadline):
            return await request.content.readexactly(max_bytes)
    except asyncio.IncompleteReadError as end:
        return end.partial
    except (TimeoutError, ConnectionError):
        raise web.HTTPRequestTimeout(text="the body did not arrive in time") from None


def _too_large() -> web.HTTPException:
    return web.HTTPRequestEntityTooLarge(MAX_BODY, text=f"the body has more than {MAX_BODY >> 20} MiB")
