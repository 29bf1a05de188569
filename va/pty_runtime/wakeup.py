import math

import trio


class Wakeup:
    """Lets tasks sleep until some state may have changed. They must check it again."""

    def __init__(self) -> None:
        self._lot = trio.lowlevel.ParkingLot()
        self._unhurried: dict[trio.CancelScope, float] = {}  # with the delay of each

    def notify(self) -> None:
        if self._lot:
            self._lot.unpark_all()
        while self._unhurried:
            scope, delay = self._unhurried.popitem()
            scope.deadline = min(scope.deadline, trio.current_time() + delay)

    async def wait(self, deadline: float = math.inf) -> None:
        if deadline == math.inf:
            await self._lot.park()
        else:
            with trio.move_on_at(deadline):
                await self._lot.park()

    async def wait_and_then(self, delay: float, deadline: float) -> None:
        """As `wait` and then a sleep, but the task takes no turn from those that are in a hurry."""
        with trio.move_on_at(deadline + delay) as scope:
            self._unhurried[scope] = delay
            try:
                await trio.sleep_forever()
            finally:
                self._unhurried.pop(scope, None)
