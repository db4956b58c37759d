class Templates:
    columns: int
    def __init__(
        self,
        templates: list[tuple[list[bytes], list[tuple[int, int]]]],
        first: int,
        markers: dict[int, list[bytes]] | None = None,
    ) -> None: ...
