"""Ends the daemon's POSIX sessions when its pipe closes. A line adds a session, or removes it."""

import sys


def main() -> None:
    sessions: set[int] = set()
    for line in sys.stdin.buffer:
        sessions ^= {int(line)}
    if not sessions:
        return

    # Imported this late to keep the process small for as long as the daemon lives.
    import trio

    from va.pty_runtime.sweeper import Sweeper

    async def sweep() -> None:
        sweeper = Sweeper()
        async with trio.open_nursery() as nursery:
            for session in sessions:
                nursery.start_soon(sweeper.end_session, session)

    trio.run(sweep)


if __name__ == "__main__":
    main()
