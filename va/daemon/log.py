"""The daemon's log."""

import contextlib
import logging
import logging.handlers
import queue
from collections.abc import Iterator
from typing import Any

from va.core.files import private_directory, private_opener
from va.core.paths import log_path

_LOG_BYTES = 5 * 1024 * 1024
_OLD_LOGS = 2
_WAITING_RECORDS = 10_000


class _PrivateLog(logging.handlers.RotatingFileHandler):
    def _open(self) -> Any:
        return open(
            self.baseFilename,
            "a",
            encoding="utf-8",
            errors="backslashreplace",
            opener=private_opener,
        )


@contextlib.contextmanager
def logging_to_file() -> Iterator[None]:
    """Log through a thread, so that a slow disk does not stop the event loop."""
    private_directory(log_path().parent)
    file = _PrivateLog(log_path(), maxBytes=_LOG_BYTES, backupCount=_OLD_LOGS, delay=True)
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    records: queue.Queue[logging.LogRecord] = queue.Queue(_WAITING_RECORDS)
    logging.raiseExceptions = False
    logging.root.addHandler(logging.handlers.QueueHandler(records))
    # Libraries stay at warnings: at INFO some log whole URLs.
    logging.getLogger("va").setLevel(logging.INFO)
    logging.captureWarnings(True)
    writer = logging.handlers.QueueListener(records, file)
    writer.start()
    try:
        yield
    finally:
        writer.stop()
