"""The `crfc` command, as a process of its own."""

import gc
import os
import sys

from crfc.cli import main


def run() -> None:
    # Otherwise the collector goes through every imported object, now and again at exit.
    gc.freeze()
    # Arrow's own allocator holds on to freed memory, more and more on a long Parquet file.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    sys.exit(main())


if __name__ == "__main__":
    run()
