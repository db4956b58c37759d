from typing import Any

# A subclass of bytes only here, so that NumPy's stubs take it for a buffer.
class Buffer(bytes):
    @staticmethod
    def of(contiguous: Any) -> Buffer: ...
