"""The `crfc` command, as a process of its own."""

import gc
import sys

from crfc.cli import main


def run() -> None:
    # Otherwise the collector goes through every imported object, now and again at exit.
    gc.freeze()
    sys.exit(main())


if __name__ == "__main__":
    run()
