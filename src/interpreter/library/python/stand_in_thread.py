"""`_thread` for one thread. A real lock could block for ever, or stay held into the next run."""


def get_ident() -> int:
    return 1


class RLock:
    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        return True

    def release(self) -> None:
        pass

    def __enter__(self) -> bool:
        return True

    def __exit__(self, *details: object) -> None:
        pass


allocate_lock = RLock
