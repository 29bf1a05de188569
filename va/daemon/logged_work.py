"""Work on the disk whose failure must end neither a session nor the daemon."""

import logging
from collections.abc import Callable
from typing import Any

import trio

from va.core.errors import VaError

logger = logging.getLogger(__name__)


async def run_logged_in_thread(job: Callable[..., Any], *args: object) -> Any:
    """Run `job` in a thread, even as the daemon stops. A failure is logged, and gives None."""
    with trio.CancelScope(shield=True):
        try:
            return await trio.to_thread.run_sync(job, *args)
        except (VaError, OSError) as error:
            logger.warning("%s", error)
        except Exception:
            logger.exception("%s failed", job.__name__)
    return None
