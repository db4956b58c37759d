"""The `crfc` command, as a process of its own."""

import gc
import os
import sys

import numpy as np

from crfc.cli import main


def run() -> None:
    # Otherwise the collector goes through every imported object, now and again at exit.
    gc.freeze()
    gc.set_threshold(50_000)  # a block of records is freed without its help
    # Arrow's own allocator holds on to freed memory, more and more on a long Parquet file.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Once it has freed a block of this size, glibc keeps the memory of one part for the next.
    np.empty(4_000_000, np.uint8)
    sys.exit(main())


if __name__ == "__main__":
    run()
