from typing import Any

# Stands for the buffer protocol, which has no name in Python 3.11.
class Buffer(bytes):
    @staticmethod
    def of(contiguous: Any) -> Buffer: ...
