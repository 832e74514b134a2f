"""`contextvars` for `decimal`. The native one keeps a cache that the snapshot cannot see."""


class ContextVar:
    def __init__(self, name: str) -> None:
        self.values: list[object] = []

    def get(self) -> object:
        if not self.values:
            raise LookupError
        return self.values[0]

    def set(self, value: object) -> None:
        self.values[:] = [value]
