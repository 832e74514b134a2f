"""Stands in for `importlib` while RustPython starts and imports its codecs.

Running the real one would take a seventh of the start. RustPython calls these by name.
"""

# Nothing can be imported yet, not even `__future__`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

sys: "Any"
imp: "Any"


def _install(sys_module: object, imp_module: object) -> None:
    global sys, imp
    sys, imp = sys_module, imp_module


def _find_and_load(name: str, _import: object = None) -> "Any":
    parent, _, child = name.rpartition(".")
    package = _find_and_load(parent) if parent else None
    if name in sys.modules:
        return sys.modules[name]
    if not imp.is_frozen(name):
        return imp.create_builtin(type(sys.implementation)(name=name))
    module = sys.modules[name] = type(sys)(name)
    module.__package__ = parent
    if imp.is_frozen_package(name):
        module.__package__, module.__path__ = name, []
    exec(imp.get_frozen_object(name), vars(module))
    if package:
        setattr(package, child, module)
    return module


def _handle_fromlist(package: "Any", names: tuple[str, ...], _import: object) -> "Any":
    for name in names:
        if not hasattr(package, name):
            _find_and_load(f"{package.__name__}.{name}")
    return package


__import__ = _find_and_load
