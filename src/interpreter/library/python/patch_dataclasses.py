"""Guards `dataclasses`, which pastes field names into source and runs it in any named module."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(dataclasses: Any) -> None:
    import sys
    from types import SimpleNamespace

    parts, fields_name = dataclasses.Field.__slots__, dataclasses._FIELDS
    native_get_field, module_of = dataclasses._get_field, sys.modules.get
    native_update_class_cell = dataclasses._update_func_cell_for__class__

    def run_template(text: str, module_globals: object, results: dict[str, object]) -> None:
        needed = {
            "NotImplemented": NotImplemented,
            "hash": lambda fields: fields.__hash__(),
            "super": super,
            "type": type,
        }
        exec(text, {"__builtins__": needed}, results)

    def require_identifier(name: object) -> None:
        if type(name) is not str or not name.isidentifier():
            raise TypeError(f"Field names must be valid identifiers: {name!r}")

    def private_copy(field: Any) -> SimpleNamespace:
        """A copy for the module to use: a snippet's field could give another name each time."""
        copy = SimpleNamespace(real=field, **{part: getattr(field, part) for part in parts})
        require_identifier(copy.name)
        return copy

    def get_field(cls: type, name: object, *details: Any) -> Any:
        require_identifier(name)
        return private_copy(native_get_field(cls, name, *details))

    def get_attribute(owner: object, name: str, *default: object) -> Any:
        found = getattr(owner, name, *default)
        # The module calls `getattr(base, _FIELDS, None)` only for the fields of a base class.
        if name is fields_name and default and default[0] is None and found is not None:
            return dict(enumerate(map(private_copy, found.values())))
        return found

    def set_attribute(owner: object, name: str, value: Any) -> None:
        if name is fields_name and type(value) is dict:
            value = {key: copy.real for key, copy in value.items()}
        setattr(owner, name, value)

    def update_class_cell(function: object, old: type, new: type) -> bool:
        is_own = hasattr(function, "__code__")
        return is_own and bool(native_update_class_cell(function, old, new))

    def is_type(annotation: str, cls: type, home: Any, wanted: object, matches: Any) -> bool:
        """Whether an annotation in text names `wanted`, as the class's module would read it."""
        found = dataclasses._MODULE_IDENTIFIER_RE.match(annotation)
        target = module_of(cls.__module__)
        for name in filter(None, found.groups() if found else ()):
            target = getattr(target, name, None)
        return found is not None and bool(matches(target, home))

    class Sys:
        """Replaces `sys`. The module looks up itself and `typing`, and hands out neither."""

        _getframemodulename = staticmethod(sys._getframemodulename)  # type: ignore[attr-defined,unused-ignore]

        @staticmethod
        def _clear_type_descriptors(original: type) -> None:
            if "__weakref__" in vars(original):
                type.__delattr__(original, "__weakref__")

        class Modules:
            def get(self, name: str) -> Any:
                return __import__(name) if name == "typing" and module_of(name) else None

            def __getitem__(self, name: str) -> Any:
                return dataclasses if name == "dataclasses" else None

            def __contains__(self, name: str) -> bool:
                return False

        modules = Modules()

    # Wrap it: a data class's `__repr__` keeps a reference to the function of this name.
    recursive_repr = dataclasses.recursive_repr
    dataclasses.recursive_repr = lambda: recursive_repr()
    dataclasses.exec, dataclasses.sys = run_template, Sys
    dataclasses.getattr, dataclasses.setattr = get_attribute, set_attribute
    dataclasses._get_field, dataclasses._is_type = get_field, is_type
    dataclasses._update_func_cell_for__class__ = update_class_cell
