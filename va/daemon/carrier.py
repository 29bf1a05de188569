"""Carries the state of the daemon's parts to the next daemon, as JSON in the keeper's memory."""

import contextlib
import json
import logging
import typing
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any, Protocol, TypeVar

import msgspec
import trio
from pydantic import BaseModel
from trio_util import AsyncValue

from va.core.errors import VaError
from va.daemon.keeper_link import KeeperLink
from va.daemon.shared_memory import Descriptor, mapped, share

_BATCH_SECONDS = 0.25
_BYTES_WORTH_A_DESCRIPTOR = 128 * 1024

T = TypeVar("T")

logger = logging.getLogger(__name__)


class CarriedPart(Protocol[T]):
    """A part whose state outlasts a restart or a crash. `T` is read from its annotations."""

    def to_carry(self) -> T:
        """Called often, so it is quick and touches no disk."""

    def carry_on(self, state: T, /) -> None: ...


class Carrier:
    """Saves state in the keeper, and reads it back. With no keeper (Windows) it does neither."""

    def __init__(self, keeper: KeeperLink | None = None) -> None:
        self._keeper = keeper
        self._found = keeper.entries if keeper else {}
        self._parts: dict[str, tuple[Callable[[], object], int]] = {}
        self._saved: dict[str, bytes] = {}
        self.is_first = not self._found  # no daemon came before this one
        self.warnings = [keeper.crash] if keeper and keeper.crash else []

    def add(self, name: str, part: CarriedPart[Any], version: int = 1) -> None:
        """Give `part` the state that the previous daemon left, and save its state from now on.

        A field with a default may be added freely. State of another `version` is dropped.
        """
        try:
            if name in self._found:
                kind = typing.get_type_hints(part.to_carry)["return"]
                part.carry_on(self.take(name, kind, version))
        except VaError as error:
            self.warnings.append(str(error))
            logger.warning("%s", error)
        self.keep(name, part.to_carry, version)

    def keep(self, name: str, state: Callable[[], object], version: int = 1) -> None:
        self._parts[name] = state, version

    def save(self) -> None:
        """Send the keeper each state that has changed."""
        for name, (state, version) in self._parts.items() if self._keeper else ():
            try:
                data = _encode(state(), version)
            except Exception:
                logger.exception("cannot save the %s", name)
                continue
            if data != self._saved.get(name):
                self._saved[name] = data
                self.put_bytes(name, data)

    async def save_after(self, changes: AsyncValue[int]) -> None:
        while True:
            seen = changes.value
            self.save()
            await trio.sleep(_BATCH_SECONDS)
            await changes.wait_value(seen.__ne__)

    def has(self, name: str) -> bool:
        return name in self._found

    def untaken(self, prefix: str) -> list[str]:
        return [name for name in self._found if name.startswith(prefix)]

    def put(self, name: str, state: object, version: int = 1) -> None:
        """For what is too large to save with a part's state each time."""
        if self._keeper:
            self.put_bytes(name, _encode(state, version))

    def take(self, name: str, kind: type[T], version: int = 1) -> T:
        try:
            saved = json.loads(self.take_bytes(name))
            if saved["version"] != version:
                raise ValueError(f"its version is {saved['version']}, not {version}")
            return typing.cast(T, convert(saved["state"], kind))
        except (ValueError, TypeError, KeyError, RecursionError, msgspec.ValidationError) as error:
            raise VaError(f"cannot read the previous daemon's {name}: {error}") from None

    def put_bytes(self, name: str, data: bytes, descriptors: Sequence[int] = ()) -> None:
        if self._keeper:
            self._keeper.send("put", data, descriptors, name=name)

    def put_shared(self, name: str, data: bytes) -> memoryview:
        """For bytes that the daemon keeps too: it keeps those returned, in place of `data`."""
        if len(data) >= _BYTES_WORTH_A_DESCRIPTOR and (shared := share(data)):
            self.put_bytes(name, b"", [shared[0]])
            return shared[1]
        self.put_bytes(name, data)
        return memoryview(data)

    def take_shared(self, name: str) -> memoryview:
        """Empty if there are none, or no room to receive them."""
        data, descriptors = self._found.pop(name, (b"", []))
        with contextlib.suppress(OSError):
            if descriptors:
                return mapped(Descriptor(descriptors[0]))
        return memoryview(data)

    async def sent(self) -> None:
        """Wait until the keeper has been sent all that was put. Call it between large values."""
        if self._keeper:
            await self._keeper.sent()

    def take_bytes(self, name: str) -> bytes:
        return self._found.pop(name, (b"", []))[0]

    def take_descriptors(self, name: str) -> list[int]:
        return self._found.pop(name, (b"", []))[1]

    def drop(self, name: str) -> None:
        self._found.pop(name, None)
        if self._keeper:
            self._keeper.send("drop", name=name)


def convert(value: object, kind: Any) -> Any:
    """Carried JSON as a `kind`."""
    return msgspec.convert(value, kind, dec_hook=_from_builtin)


def _encode(state: object, version: int) -> bytes:
    # Not by msgspec's own encoder, which refuses the surrogates in paths and variables.
    builtins = msgspec.to_builtins(state, enc_hook=_to_builtin)
    return json.dumps({"version": version, "state": builtins}).encode()


def _to_builtin(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True)
    if isinstance(value, PurePath):
        return str(value)
    raise TypeError(f"a {type(value).__name__} cannot be carried")


def _from_builtin(kind: Any, value: Any) -> Any:
    return kind.model_validate(value) if issubclass(kind, BaseModel) else kind(value)
