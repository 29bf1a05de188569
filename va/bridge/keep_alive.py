"""Keeps a client waiting while its provider is silent. Agents give up after about 5 minutes."""

import contextlib
from collections.abc import AsyncIterator

import trio

from va.bridge.call import Client, Headers
from va.bridge.translate.dialects import DIALECTS
from va.bridge.translate.dialects.base import Encoder, cause_of
from va.bridge.translate.errors import BridgeError
from va.bridge.worker import Body

# The first ping settles the status as 200, so it waits until a refusal has become unlikely.
FIRST_PING_SECONDS = 30
PING_SECONDS = 10


class KeepAlive:
    """A `Client` that adds pings to a stream, across all the attempts at one call."""

    def __init__(self, client: Client, dialect: str) -> None:
        self._client, self._dialect = client, dialect
        self._encoder: Encoder | None = None  # set once the client is known to want a stream
        self._writing = trio.Lock()
        self._due = trio.current_time() + FIRST_PING_SECONDS
        self._opener: Encoder | None = None  # the same, if it was a ping that began the stream
        self._begun = self._stopped = False
        self.holding = False  # whether the client has had pings and nothing else

    def expect_events(self, model: str) -> None:
        self._encoder = self._encoder or DIALECTS[self._dialect].encoder(model)

    async def ping(self) -> None:
        while not self._stopped:
            await trio.sleep_until(self._due)
            async with self._writing:
                if self._due > trio.current_time() or self._stopped:
                    continue
                self._due = trio.current_time() + PING_SECONDS
                if not self._encoder:
                    continue
                if not self._begun:
                    self._begun = self.holding = True
                    await self._client.begin_events(())
                    self._opener = self._encoder
                    self._encoder.hold()
                self._encoder.keep_alive()
                await self._client.send_events(self._encoder.take())

    async def fail(self, error: BridgeError) -> None:
        """Send `error` as an event, since a ping has already sent the status 200."""
        assert self._encoder
        async with self._last_write():
            self._encoder.fail(error)
            await self._client.send_events(self._encoder.take())

    async def send_whole(
        self, status: int, headers: Headers, body: Body, *, events: bool = False
    ) -> None:
        async with self._last_write():
            if not self.holding:
                await self._client.send_whole(status, headers, body, events=events)
            elif events:
                await self._client.send_events(self._adopted(b"".join(body)))
            elif status < 400:
                raise BridgeError(502, "the provider answered a request for a stream with JSON")
            else:
                raise BridgeError(status, cause_of(b"".join(body).decode(errors="replace")))

    async def begin_events(self, headers: Headers) -> None:
        self.holding, self._due = False, trio.current_time() + PING_SECONDS
        if not self._begun:
            self._begun = True
            await self._client.begin_events(headers)

    async def send_events(self, data: bytes) -> None:
        try:
            self._writing.acquire_nowait()  # without yielding, which would cost each token a turn
        except trio.WouldBlock:
            await self._writing.acquire()
        try:
            await self._client.send_events(self._adopted(data))
        finally:
            self._writing.release()
        if b"data:" in data:  # clients do not count a comment as a sign of life
            self._due = trio.current_time() + PING_SECONDS

    def _adopted(self, frames: bytes) -> bytes:
        return self._opener.adopt(frames) if self._opener else frames

    @contextlib.asynccontextmanager
    async def _last_write(self) -> AsyncIterator[None]:
        self._stopped = True
        async with self._writing:
            yield
