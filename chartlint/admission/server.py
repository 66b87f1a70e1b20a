"""Serves the app with aiohttp, so a slow client holds no thread. One process holds all caches and metrics."""

import asyncio.sslproto
import gc
import sys

from aiohttp import web

from chartlint.admission.certificate import Certificate

_TLS_RECORD_BYTES = 2**14


def run(app: web.Application, host: str, port: int, pair: Certificate) -> None:
    """Serve until SIGTERM or SIGINT."""
    # asyncio allocates this much for each connection. Its default would take 125 MiB for 500 that send nothing.
    asyncio.sslproto.SSLProtocol.max_size = _TLS_RECORD_BYTES
    # Switch threads often: a small review waits this long for a large one at each read and write.
    sys.setswitchinterval(0.001)
    gc.freeze()  # otherwise each full collection scans all modules and delays a review
    web.run_app(
        app,
        host=host,
        port=port,
        ssl_context=pair.listening_context(),
        backlog=1024,
        # Longer than the API server keeps an idle connection, or we might close one as it sends on it.
        keepalive_timeout=120,
        shutdown_timeout=15,
        auto_decompress=False,
        read_bufsize=2**16,
        access_log=None,
        print=None,
    )
