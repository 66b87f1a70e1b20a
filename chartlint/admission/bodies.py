"""Reading request bodies, with a bound on the bytes that are held at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

# A review holds the old and the new object, each of up to 3 MiB.
MAX_BODY = 8 * 2**20
_ALL_LARGE_BODIES = 2 * MAX_BODY
_SMALL_BODY = 2**16


class Bodies:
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


async def _read(request: web.Request, most: int, deadline: float) -> bytes:
    try:
        async with asyncio.timeout_at(deadline):
            return await request.content.readexactly(most)
    except asyncio.IncompleteReadError as end:
        return end.partial
    except (TimeoutError, ConnectionError):
        raise web.HTTPRequestTimeout(text="the body did not arrive in time") from None


def _too_large() -> web.HTTPException:
    return web.HTTPRequestEntityTooLarge(MAX_BODY, text=f"the body has more than {MAX_BODY >> 20} MiB")
