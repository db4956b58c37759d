from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def strings(
    data: memoryview, start: int, size: int, index: int, count: int, chosen: _Array
) -> tuple[_Array, _Array, _Array]: ...
