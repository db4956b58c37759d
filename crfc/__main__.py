"""The `crfc` command, as a process of its own."""

import gc
import os
import sys

lazy import numpy as np

lazy from crfc.cli import main


def run() -> None:
    gc.set_threshold(50_000)  # imports leave no garbage, and a block of records needs no help
    # Arrow's own allocator holds on to freed memory, more and more on a long Parquet file.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Once it has freed a block of this size, glibc keeps the memory of one part for the next.
    np.empty(4_000_000, np.uint8)
    gc.freeze()  # or the collector would go through every imported object
    status = main()
    gc.freeze()  # and again at exit
    sys.exit(status)


if __name__ == "__main__":
    run()
