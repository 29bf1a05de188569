"""The line to a messaging app: it paces what goes out, and outlasts outages."""

import contextlib
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import trio

from va.channels.base import Incoming, Messenger, Outage, Press
from va.channels.record import ChannelRecord, Subject
from va.core.errors import VaError
from va.pty_runtime.wakeup import Wakeup

_MOST_UNSENT = 200
_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 60.0
_ACKNOWLEDGE_SECONDS = 5.0

logger = logging.getLogger(__name__)


class _Outgoing(NamedTuple):
    text: str
    subject: Subject
    quiet: bool
    holds: Callable[[], bool]


class Line:
    """Sends to the paired user in order, and receives from anyone."""

    def __init__(self, record: ChannelRecord, messenger: Messenger) -> None:
        self.problem: str | None = None
        self._record, self._messenger = record, messenger
        self._unsent = deque[_Outgoing](maxlen=_MOST_UNSENT)  # the oldest gives way
        self._wakeup = Wakeup()
        self._sending = trio.Lock()
        self._not_before = 0.0  # as the app has asked

    def say(
        self,
        text: str,
        subject: Subject | None = None,
        *,
        quiet: bool = False,
        holds: Callable[[], bool] = lambda: True,
    ) -> None:
        """A message that has had to wait is sent only if it still `holds`."""
        self._unsent.append(_Outgoing(text, subject or Subject(), quiet, holds))
        self._wakeup.notify()

    async def settled(self) -> None:
        """A reply or a press can arrive before the id of the message that it refers to."""
        async with self._sending:
            pass

    async def acknowledge(self, press: Press, note: str) -> bool:
        """Whether the note was shown. The app refuses that for an old press."""
        if self._record.user and trio.current_time() >= self._not_before:
            with contextlib.suppress(VaError), trio.move_on_after(_ACKNOWLEDGE_SECONDS):
                await self._messenger.acknowledge(self._record.user, press, note)
                return True
        return False

    async def receive(self, take: Callable[[Incoming], Awaitable[None]]) -> None:
        """Lasts until the pairing code has expired unused."""
        pause = _FIRST_PAUSE_SECONDS
        while self._record.user or self._record.awaits_code:
            await trio.sleep_until(self._not_before)
            began = trio.current_time()
            try:
                events = await self._messenger.receive(self._record.cursor)
            except VaError as error:
                pause = await self._back_off(error, pause)
                continue
            self.problem, pause = None, _FIRST_PAUSE_SECONDS
            for event in events:
                self._record.cursor = event.cursor
                await take(event)
            if not events:  # a server that does not wait must not make va spin
                await trio.sleep_until(began + _FIRST_PAUSE_SECONDS)

    async def deliver(self) -> None:
        if self._record.subjects:  # the daemon before may have sent a moment ago
            await trio.sleep(self._messenger.seconds_between_messages)
        while True:
            while not self._unsent:
                await self._wakeup.wait()
            message = self._unsent.popleft()
            pieces = self._messenger.split(message.text)
            about = Subject(session_id=message.subject.session_id)
            for piece in pieces[:-1]:
                await self._send(message._replace(text=piece, subject=about, quiet=True))
            for piece in pieces[-1:]:
                await self._send(message._replace(text=piece))

    async def _send(self, message: _Outgoing) -> None:
        record, pause = self._record, _FIRST_PAUSE_SECONDS
        labels = [button.label for button in message.subject.buttons]
        await trio.sleep_until(self._not_before)
        while record.user and message.holds():
            try:
                async with self._sending:
                    id = await self._messenger.send(
                        record.user, message.text, labels, quiet=message.quiet
                    )
                    record.remember(id, message.subject)
                self.problem = None
                await record.save()
            except Outage as outage:
                pause = await self._back_off(outage, pause)
                continue
            except VaError as error:
                self._note(error)
            await trio.sleep(self._messenger.seconds_between_messages)
            return

    async def _back_off(self, error: VaError, pause: float) -> float:
        """Gives the next pause."""
        self._note(error)
        if isinstance(error, Outage):
            self._not_before = max(self._not_before, trio.current_time() + error.retry_after)
        await trio.sleep_until(max(self._not_before, trio.current_time() + pause))
        return min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _note(self, error: VaError) -> None:
        if str(error) != self.problem:
            logger.warning("%s: %s", self._record.kind, error)
        self.problem = str(error)
