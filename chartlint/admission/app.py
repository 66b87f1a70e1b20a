"""The HTTP side of the webhook."""

import logging
import time

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST

from chartlint.admission.bodies import Bodies
from chartlint.admission.callers import CONFIGURATION, DEFAULT_PATH, Callers
from chartlint.admission.decision import Decision
from chartlint.admission.metrics import Metrics
from chartlint.admission.protocol import AdmissionRequest, MalformedError, answer, read_request
from chartlint.admission.reviewer import Reviewer
from chartlint.flux.durations import seconds_in
from chartlint.model.data import text_at

_log = logging.getLogger(__name__)

_DEFAULT_SECONDS, _MOST_SECONDS = 10, 30


def create_app(reviewer: Reviewer) -> web.Application:
    inventory = reviewer.inventory
    metrics, bodies, callers = Metrics(inventory), Bodies(), Callers(inventory.informers.get(CONFIGURATION))

    async def validate(call: web.Request) -> web.Response:
        start = time.monotonic()
        if not await callers.may_call(call.path):
            raise web.HTTPForbidden(text="this is not the path of the webhook's configuration")
        timeout = min(seconds_in(call.query.get("timeout", "")) or _DEFAULT_SECONDS, _MOST_SECONDS)
        async with bodies.reading(call, start + timeout) as body:
            try:
                request = read_request(body)
            except MalformedError as error:
                raise web.HTTPBadRequest(text=str(error)) from None
            # The API server rounds the time that it has left up to whole seconds.
            decision = await reviewer.decide(request, start + max(timeout - 1, 0.6 * timeout))
        seconds = time.monotonic() - start
        metrics.count(decision, seconds)
        _record(request, decision, seconds)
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
            metrics.count_bad_request(error.status)
            return web.json_response({"error": error.text}, status=error.status)

    app = web.Application(middlewares=[errors_as_json])
    app.router.add_post(DEFAULT_PATH, validate)
    app.router.add_post(DEFAULT_PATH + "/{token}", validate)
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", scrape)])
    return app


def _record(request: AdmissionRequest, decision: Decision, seconds: float) -> None:
    level = (
        logging.WARNING if decision.fail_open_cause else logging.DEBUG if decision.result == "skipped" else logging.INFO
    )
    if _log.isEnabledFor(level):
        fields = {
            "verdict": decision.result,
            "mode": decision.mode,
            "operation": request.operation,
            "kind": request.kind,
            "namespace": request.namespace,
            "name": request.name,
            "user": text_at(request.user, "username"),
            "dry_run": request.is_dry_run,
            "findings": sorted({f"{finding.level}[{finding.rule}]" for finding in decision.findings}),
            "fail_open": decision.cause or None,
            "milliseconds": round(seconds * 1000, 1),
            "uid": request.uid,
        }
        _log.log(level, "review", extra={"fields": fields})
