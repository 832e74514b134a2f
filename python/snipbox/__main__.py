"""The `snipbox` command."""

import signal
import sys

from . import _snipbox


def main() -> int:
    # Python's handler only sets a flag, which nothing would look at until the command ends.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _snipbox.command(["snipbox", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
