"""The app under gunicorn: one worker, so one set of caches and metrics. More load takes more replicas."""

import gc
from typing import Any

import flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from chartlint.admission import logs
from chartlint.admission.app import create_app
from chartlint.admission.certificate import Certificate
from chartlint.admission.reviewer import THREADS, Reviewer


class _NoAccessLog(Logger):  # type: ignore[misc]
    """The app logs each review. gunicorn would word a line of its own for each, only to drop it."""

    def access(self, *_: object) -> None:
        pass


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, reviewer: Reviewer, host: str, port: int, pair: Certificate, log_level: str) -> None:
        self._reviewer = reviewer
        self._settings: dict[str, Any] = {
            "bind": f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
            "workers": 1,
            # The default worker closes each connection, so that each review would pay for a handshake.
            "worker_class": "gthread",
            "threads": 2 * THREADS,
            # Longer than the API server keeps an idle connection, or we might close one as it sends on it.
            "keepalive": 120,
            "graceful_timeout": 15,
            "certfile": str(pair.files[0]),
            "keyfile": str(pair.files[1]),
            "ssl_context": lambda _config, _default: pair.context(),
            "control_socket_disable": True,
            "logconfig_dict": logs.configuration(log_level),
            "logger_class": _NoAccessLog,
            "proc_name": "chartlint",
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._settings.items():
            self.cfg.set(name, value)

    def load(self) -> flask.Flask:
        """In the worker, since threads do not survive a fork."""
        self._reviewer.inventory.start()
        app = create_app(self._reviewer)
        gc.freeze()  # or each full collection walks all the modules, in the middle of some review
        return app
