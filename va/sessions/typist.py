"""Types a prompt into an agent's box. No key that could answer or run anything is pressed blind."""

import contextlib
import functools
import itertools
import math
import operator
import re
import sys
import time
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

import psutil
import trio
from trio_util import AsyncValue

from va.agents.store import typed_prompt
from va.core.errors import Conflict, VaError
from va.core.registry import Agent
from va.pty_runtime.session import Session
from va.sessions.agent_state import agent_of
from va.sessions.box_text import PROBE, SoughtText, has_invisible, shows_draft, squeezed
from va.sessions.submissions import Receipt, Submission

_PROBE_SECONDS = 3.0
_TYPING_SECONDS = 20.0
_PASTED_SECONDS = 0.3  # agents take an Enter that closely follows a paste for a part of it
_TAKEN_SECONDS = 10.0
_CONFIRM_SECONDS = 1.0
_RETURN_SECONDS = 0.5
_REDRAWN_SECONDS = 0.3
_LOOK_SECONDS = 0.03
_NOT_READING = (psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED)
# Unescaped, these characters could end the paste, and the rest would be pressed as keys.
_CONTROLS_AS_TEXT = (
    {code: 0x2400 + code for code in range(0x20) if chr(code) not in "\n\t"}
    | {0x7F: 0x2421}
    | dict.fromkeys(range(0x80, 0xA0), 0xFFFD)
)
_COMMAND = re.compile(r"[/!&]|(exit|quit|:w?q!?|\?)\Z", re.IGNORECASE)
# Enter would take a completion for such a last word, or begin a new line.
_OPEN_ENDED = re.compile(r"(?<!\S)[@#$/]\S*\Z|\\\Z")
_typists_at_work = AsyncValue(0)
_last_submitted = weakref.WeakKeyDictionary[Session, str]()


class HasDraft(Conflict):
    """The agent's box is not empty."""


def as_typed(prompt: str) -> str:
    """`prompt`, changed so that an agent takes all of it for text."""
    text = re.sub(r"\r\n?", "\n", prompt).translate(_CONTROLS_AS_TEXT).strip()
    if not text:
        raise VaError("the prompt is empty")
    if _COMMAND.match(text) or typed_prompt(text) is None:
        text = f"Prompt: {text}"
    return f"{text} " if _OPEN_ENDED.search(text) else text


def can_type_into(agent: Agent) -> bool:
    """On Windows va keeps output, but no screen."""
    return agent.prompt_box is not None and sys.platform != "win32"


async def wait_for_typists() -> None:
    """Called before a restart: the next daemon would take a half-typed prompt for a draft."""
    while _typists_at_work.value:
        await _typists_at_work.wait_value(0)


@contextlib.contextmanager
def _at_work() -> Iterator[None]:
    _typists_at_work.value += 1
    try:
        yield
    finally:
        _typists_at_work.value -= 1


class Typist:
    """Submits one text, from `as_typed`, at most once."""

    def __init__(self, session: Session, agent: Agent, text: str, receipt: Receipt) -> None:
        if agent.prompt_box is None or not can_type_into(agent):
            raise VaError(f"va cannot see the prompt box of {agent.name}; use `va session send`")
        self._receipt = receipt
        self._session, self._box, self._text = session, agent.prompt_box, text
        self._sought = SoughtText(text)
        self._agent = agent_of(session)
        self._pid = self._agent.pid
        self._left: str | None = None  # what an attempt that was cut short put into the box
        self._blank_lines = 0  # at the box's end, when Enter was pressed

    async def attempt(self) -> None:
        """Notes the submission on its receipt, unless the agent turns out not to be at its box."""
        if await self.content() is None:
            return
        # Other keys wait meanwhile. A caller that gives up must not leave half a prompt.
        async with self._session.input.reserved() as write:
            with _at_work(), trio.move_on_after(_TYPING_SECONDS, shield=True):
                if (self._left and await self.content() == self._left) or await self._fill(write):
                    await self._press_enter(write)
        if self._receipt.submission:
            with trio.move_on_after(_TAKEN_SECONDS):
                await self._wait_until_taken()
                return
            raise VaError("the agent did not take Enter, and the prompt is still in its box")

    async def _wait_until_taken(self) -> None:
        """Presses Enter again where an agent took it for something else.

        A starved one may take it for a part of the paste, and so for a new line. For Claude Code,
        the first Enter only removes a prompt's invisible characters.
        """
        confirm_at = trio.current_time() + (
            _CONFIRM_SECONDS if has_invisible(self._text) else math.inf
        )
        while not self._is_blocked() and (lines := await self._lines()) is not None:
            content = "".join(lines)
            waits_to_confirm = content == self._left and trio.current_time() > confirm_at
            if waits_to_confirm or self._has_gained_a_line(lines):
                confirm_at = math.inf
                self._left, self._blank_lines = content, _blank_at_end(lines)
                async with self._session.input.reserved() as write:
                    if await self._lines() == lines and not self._is_blocked():
                        self._agent.prompt_submitted()
                        await write(b"\r")
            elif content != self._left:
                return
            await trio.sleep(_LOOK_SECONDS)

    def _has_gained_a_line(self, lines: list[str]) -> bool:
        """The box may have scrolled for it."""
        content, is_longer = "".join(lines), _blank_at_end(lines) > self._blank_lines
        return is_longer and bool(content) and (self._left or "").endswith(content)

    async def content(self) -> str | None:
        """What the box shows, squeezed. None if there is no box."""
        return None if (lines := await self._lines()) is None else "".join(lines)

    async def _lines(self) -> list[str] | None:
        return None if (rows := await self._rows()) is None else [*map(squeezed, rows)]

    async def _rows(self) -> list[str] | None:
        output = self._session.output
        await output.catch_up()
        if output.closed:
            return None
        screen = output.screen.text(history=False).rstrip()
        if not (boxes := [*re.finditer(self._box.shape, screen, re.MULTILINE)]):
            return None
        edge = boxes[-1].groupdict().get("edge")
        return [row[: len(edge) if edge else None] for row in boxes[-1]["text"].split("\n")]

    async def take_back(self, earlier: str | None) -> None:
        """Clears the box if the text has returned to it since it showed `earlier`."""

        async def has_returned() -> bool:
            box = await self.content()
            if not box or box == earlier or not self._is_ready():
                return False
            return self._sought.is_all_of(box) or self._is_folded(box)

        with trio.move_on_after(_RETURN_SECONDS):
            while not await has_returned():
                await trio.sleep(_LOOK_SECONDS)
        with trio.move_on_after(_PROBE_SECONDS):
            async with self._session.input.reserved() as write:
                if await has_returned():  # at an empty box, Ctrl-C may quit the agent
                    await write(b"\x03")
                    while await has_returned():
                        self._session.activity.expect_echo()
                        await trio.sleep(_LOOK_SECONDS)

    async def _fill(self, write: Callable[[bytes], Awaitable[bool]]) -> bool:
        async def enter(keys: str, shows: Callable[[str], bool], seconds: float = 0) -> str | None:
            """Types, and gives the content once it `shows` for so long. None if the box went."""
            if not self._is_ready():
                return None
            await write(keys.encode(errors="replace"))
            last, since = None, 0.0
            while self._is_ready():
                self._session.activity.expect_echo()
                if (content := await self.content()) != last:
                    last, since = content, trio.current_time()
                if last is not None and shows(last) and trio.current_time() >= since + seconds:
                    return last
                await trio.sleep(_LOOK_SECONDS)
            return None

        before = await self._rows() or []
        earlier, probed = "".join(before).count(PROBE), None
        with trio.move_on_after(_PROBE_SECONDS):
            probed = await enter(PROBE, lambda content: content.count(PROBE) > earlier, 0.05)
        if probed is None or (rows := await self._rows()) is None:
            return False
        has_draft = shows_draft(before, rows)
        if has_draft and self._session.output.screen.is_full_screen():
            await self._session.ask_for_redraw()  # which clears what is left behind in any row
            if (probed := await enter("", lambda box: PROBE in box, _REDRAWN_SECONDS)) is None:
                return False
            has_draft = bool(probed.strip(PROBE))
        kept = earlier if has_draft else 0  # else an earlier probe showed late
        while (count := probed.count(PROBE)) > kept:
            if (probed := await enter("\x7f", functools.partial(_has_fewer_probes, count))) is None:
                return False
        if has_draft:
            raise HasDraft("the agent's box holds a draft, or is in shell mode; clear it first")
        hint = probed
        # Lines end in CR, as in a terminal's paste. A shell that found them unread would run none.
        paste = "\x1b[200~" + self._text.replace("\n", "\r") + "\x1b[201~"
        self._left = await enter(
            paste, lambda content: content != hint and self._holds_text(content), _PASTED_SECONDS
        )
        if self._left and (more := self._box.after_paste) and self._is_folded(self._left):
            self._left = await enter(more, lambda box: squeezed(more) in box, _PASTED_SECONDS)
        return self._left is not None

    async def _press_enter(self, write: Callable[[bytes], Awaitable[bool]]) -> None:
        self._blank_lines = _blank_at_end(await self._lines() or [])
        if self._is_ready() and (status := self._agent.status.value):
            submission = Submission(time.time(), status.turns_ended)
            self._session.activity.note_keys(b"\r")
            self._agent.prompt_submitted()
            _last_submitted[self._session] = self._text
            self._receipt.note(submission)
            await write(b"\r")

    def _is_ready(self) -> bool:
        status = self._agent.status.value
        if status and status.takes_prompt and self._agent.pid == self._pid:
            with contextlib.suppress(psutil.Error):  # the status is a moment behind an exit
                return psutil.Process(self._pid).status() not in _NOT_READING
        return False

    def _is_blocked(self) -> bool:
        return (status := self._agent.status.value) is None or status.state == "blocked"

    def _holds_text(self, content: str) -> bool:
        """Whether the box shows the text's end, a placeholder for it, or as much as fits."""
        sought = self._sought
        return sought.ends_in(content) or self._is_folded(content) or sought.is_all_of(content)

    def _is_folded(self, content: str) -> bool:
        return content.startswith(squeezed(self._box.pasted))


@contextlib.asynccontextmanager
async def leaving_no_draft(session: Session, agent: Agent) -> AsyncIterator[None]:
    """Wraps a cancel. Some agents put the prompt back in their box, which blocks the next one."""
    text = _last_submitted.get(session)
    typist = Typist(session, agent, text, Receipt()) if text and can_type_into(agent) else None
    earlier = await typist.content() if typist else None
    yield
    if typist:
        await typist.take_back(earlier)


def _blank_at_end(lines: list[str]) -> int:
    return len(list(itertools.takewhile(operator.not_, reversed(lines))))


def _has_fewer_probes(count: int, content: str) -> bool:
    return content.count(PROBE) < count
