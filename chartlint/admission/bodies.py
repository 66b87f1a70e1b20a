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
    """A large body stays unread in its socket until there is room for it. A small one never waits."""

    def __init__(self) -> None:
        self._free = _ALL_LARGE_BODIES
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def reading(self, request: web.Request, deadline: float) -> AsyncIterator[bytes]:
        """The body, whose room is taken to the end of the block. `deadline` is by time.monotonic."""
        size = request.content_length or MAX_BODY
        if size > MAX_BODY:
            raise _too_large()
        # Room is taken only once data has come, so that a stalled client takes none.
        body = await _read(request, _SMALL_BODY, deadline)
        room = 0 if len(body) < _SMALL_BODY else size
        while room > self._free:
            self._freed.clear()
            await self._freed.wait()
        self._free -= room
        try:
            body += await _read(request, MAX_BODY + 1 - len(body), deadline)
            if len(body) > MAX_BODY:
                raise _too_large()
            yield body
        finally:
            self._free += room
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
