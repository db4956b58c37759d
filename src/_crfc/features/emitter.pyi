from collections.abc import Sequence

class Parts:
    def __init__(self, texts: Sequence[str]) -> None: ...
