"""What a back end's process can find wrong with the way that the domain names it."""


class Misconfigured(Exception):
    """A mistake whose message says it all, so that it needs no traceback. `key` is its place under `backend`."""

    def __init__(self, message: str, key: str = "tools") -> None:
        super().__init__(message)
        self.key = key
