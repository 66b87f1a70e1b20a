"""The HTTP side of the webhook."""

import json
import logging
import time

import flask
from prometheus_client import CONTENT_TYPE_LATEST
from werkzeug.exceptions import BadRequest, HTTPException

from chartlint.admission.metrics import Metrics
from chartlint.admission.protocol import MalformedError, Request, answer, read_request
from chartlint.admission.reviewer import Decision, Reviewer
from chartlint.flux.durations import seconds_in
from chartlint.model.data import text_at

_log = logging.getLogger(__name__)

# A review holds the old and the new object, each of up to 3 MiB.
MAX_BODY = 8 * 2**20
_DEFAULT_SECONDS, _MOST_SECONDS = 10, 30


def create_app(reviewer: Reviewer) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY
    metrics = Metrics(reviewer.inventory)

    @app.post("/validate")
    def validate() -> flask.Response:
        start = time.monotonic()
        try:
            request = read_request(flask.request.get_data())
        except MalformedError as error:
            raise BadRequest(str(error)) from None
        decision = reviewer.decide(request, start + _budget(flask.request.args.get("timeout", "")))
        seconds = time.monotonic() - start
        metrics.count(decision, seconds)
        _record(request, decision, seconds)
        return _json(answer(request.uid, decision.reasons, decision.warnings))

    @app.get("/healthz")
    def healthz() -> flask.Response:
        return _json({"alive": True})

    @app.get("/readyz")
    def readyz() -> flask.Response:
        unready = reviewer.inventory.unready
        return _json({"ready": not unready, "waiting_for": unready}, 503 if unready else 200)

    @app.get("/metrics")
    def scrape() -> flask.Response:
        return flask.Response(metrics.text(), content_type=CONTENT_TYPE_LATEST)

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> flask.Response:
        if (code := error.code or 500) < 500:
            metrics.count_bad_request(code)
        return _json({"error": error.description}, code)

    return app


def _budget(timeout: str) -> float:
    """The API server rounds the time that it has left up to whole seconds."""
    seconds = min(seconds_in(timeout) or _DEFAULT_SECONDS, _MOST_SECONDS)
    return max(seconds - 1, 0.6 * seconds)


def _record(request: Request, decision: Decision, seconds: float) -> None:
    level = logging.WARNING if decision.lapse else logging.DEBUG if decision.verdict == "skipped" else logging.INFO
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
            "findings": sorted({f"{each.level}[{each.rule}]" for each in decision.findings}),
            "fail_open": decision.cause or None,
            "milliseconds": round(seconds * 1000, 1),
            "uid": request.uid,
        }
        _log.log(level, "review", extra={"fields": fields})


def _json(body: object, status: int = 200) -> flask.Response:
    return flask.Response(json.dumps(body), status, content_type="application/json")
