"""Stands in for `importlib` while RustPython starts. RustPython calls these by name.

All that it imports then are its codecs, which `codecs.rs` loads on first use instead.
"""

modules: dict[str, object]


class Placeholder:
    @staticmethod
    def getregentry() -> tuple[None, ...]:
        return (None, None, None, None)


def _install(sys: object, _imp: object) -> None:
    global modules
    modules = vars(sys)["modules"]


def _find_and_load(name: str, _import: object) -> object:
    return modules.setdefault(name, Placeholder())


__import__ = _find_and_load
