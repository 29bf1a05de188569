import math

import trio


class Wakeup:
    """Lets tasks sleep until some state may have changed. They must check it again."""

    def __init__(self) -> None:
        self._lot = trio.lowlevel.ParkingLot()

    def notify(self) -> None:
        if self._lot:
            self._lot.unpark_all()

    async def wait(self, deadline: float = math.inf) -> None:
        if deadline == math.inf:
            await self._lot.park()
        else:
            with trio.move_on_at(deadline):
                await self._lot.park()
