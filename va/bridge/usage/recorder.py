"""Takes each call as it ends, and stores it later in a thread, so that no token waits for it."""

import functools
from collections import deque
from typing import NamedTuple, cast

import trio

from va.bridge.call_log import CallRecord
from va.bridge.usage import ledger
from va.bridge.usage.prices import cost_at, listed_cost, own_prices
from va.daemon.logged_work import run_logged_in_thread
from va.protocol.providers import TokenCounts

_BATCH_SECONDS = 1
_MOST_WAITING = 10_000  # reached only if the disk hangs
_MOST_TOKENS = 1 << 32  # a larger count is the provider's fault, and would overflow a sum


class EndedCall(NamedTuple):
    """A call that went to the provider at `base_url`, and whose it was."""

    record: CallRecord
    base_url: str
    project: str | None
    session_id: str | None
    session_name: str | None


class UsageRecorder:
    """The calls that have yet to be stored."""

    def __init__(self) -> None:
        self._waiting: deque[EndedCall] = deque(maxlen=_MOST_WAITING)
        self._has_calls = trio.Event()
        self._writing = trio.Lock()

    def add(self, call: EndedCall) -> None:
        self._waiting.append(call)
        self._has_calls.set()

    async def run(self) -> None:
        try:
            while True:
                await self._has_calls.wait()
                await trio.sleep(_BATCH_SECONDS)
                self._has_calls = trio.Event()
                await self.flush()
        finally:
            with trio.CancelScope(shield=True):
                await self.flush()

    async def flush(self) -> None:
        async with self._writing:
            if calls := list(self._waiting):
                self._waiting.clear()
                await run_logged_in_thread(_store_priced, calls)


def _store_priced(calls: list[EndedCall]) -> None:
    prices_of = functools.cache(own_prices)
    rows = []
    for call in calls:
        info, model = call.record.info(), call.record.upstream_model or ""
        row = {**call._asdict(), **info, "model": model}
        counts = cast(dict[str, int], info["tokens"] or {})
        if any(counts.values()) and all(0 <= each < _MOST_TOKENS for each in counts.values()):
            tokens = cast(TokenCounts, counts)
            if price := prices_of(info["profile"]).get(model):
                cost: float | None = cost_at(price, tokens)
            else:
                cost = listed_cost(call.base_url, model, tokens, info["started_at"])
            row |= counts | {"cost": cost}
        rows.append(row)
    ledger.store(rows)
