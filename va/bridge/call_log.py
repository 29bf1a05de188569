"""What `va bridge log` shows. It holds no text of a request or a reply."""

import time
from collections import deque
from dataclasses import asdict, dataclass, field
from typing import Literal, cast

from va.bridge.translate.model import Usage
from va.protocol.providers import BridgeCallInfo

MAX_CALLS = 1000


@dataclass
class CallRecord:
    """One call: who made it, where it went, how it ended and what it cost."""

    client: str
    action: str
    started_at: float = field(default_factory=time.time)
    launch_id: str | None = None
    agent: str | None = None
    profile: str | None = None
    upstream: str | None = None
    model: str | None = None
    upstream_model: str | None = None
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    status: int | None = None  # if a stream broke, the status of its error
    first_byte_ms: int | None = None
    total_ms: int | None = None
    tokens: Usage | None = None
    stands_in_for: str | None = None  # the profile that names `profile` as a fallback

    def elapsed_ms(self) -> int:
        return max(round((time.time() - self.started_at) * 1000), 0)

    def info(self) -> BridgeCallInfo:
        return cast(BridgeCallInfo, asdict(self))

    def end(self) -> None:
        self.total_ms = self.elapsed_ms()
        if self.state == "running":
            self.state = "cancelled"

    def answered(self, status: int) -> None:
        self.status, self.state = status, "done" if status < 400 else "failed"


class CallLog:
    """The most recent calls."""

    def __init__(self) -> None:
        self._records: deque[CallRecord] = deque(maxlen=MAX_CALLS)

    def add(self, record: CallRecord) -> None:
        self._records.append(record)

    def recent(self, limit: int, launch: str = "") -> list[BridgeCallInfo]:
        """The last `limit` calls, oldest first, of the launches whose id starts with `launch`."""
        found = [each for each in self._records if (each.launch_id or "").startswith(launch)]
        return [record.info() for record in found[-limit:]]
