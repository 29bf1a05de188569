"""The least that could show ttyd in a terminal. Its arguments are a port and a script."""

import os
import select
import sys
import tty

from benchmarks.peers import TtydSocket


def main():
    ttyd = TtydSocket(int(sys.argv[1]), sys.argv[2])
    tty.setraw(0)
    while True:
        if 0 in select.select([0, ttyd], [], [])[0]:
            ttyd.type(os.read(0, 4096))
        else:
            sys.stdout.buffer.write(ttyd.read(1 << 18))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
