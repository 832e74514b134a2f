"""Keeps dialects and the field limit in this interpreter. The native ones are process-wide."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(csv: Any) -> None:
    native = __import__("_csv")
    dialects: dict[str, Any] = {}
    limits = [128 * 1024]

    def get_dialect(name: str) -> Any:
        if name not in dialects:
            raise csv.Error("unknown dialect")
        return dialects[name]

    def resolve(dialect: Any, options: dict[str, Any]) -> Any:
        base = get_dialect(dialect) if isinstance(dialect, str) else dialect
        return native.Dialect(base, **options)

    def register_dialect(name: str, /, dialect: Any = None, **options: Any) -> None:
        if not isinstance(name, str):
            raise TypeError("dialect name must be a string")
        dialects[name] = resolve(dialect, options)

    def unregister_dialect(name: str) -> None:
        get_dialect(name)
        del dialects[name]

    def list_dialects() -> list[str]:
        return list(dialects)

    def field_size_limit(new_limit: int | None = None) -> int:
        old_limit = limits[0]
        if new_limit is not None:
            if type(new_limit) is not int:
                raise TypeError("limit must be an integer")
            limits[0] = new_limit
        return old_limit

    def reader(lines: Any, /, dialect: Any = None, **options: Any) -> Any:
        return native.Reader(lines, resolve(dialect, options), limits)

    def writer(file: Any, /, dialect: Any = None, **options: Any) -> Any:
        return native.Writer(file, resolve(dialect, options))

    register_dialect("excel", csv.excel)
    register_dialect("excel-tab", csv.excel_tab)
    register_dialect("unix", csv.unix_dialect)
    dialect_functions = get_dialect, register_dialect, unregister_dialect, list_dialects
    for function in (*dialect_functions, field_size_limit, reader, writer):
        function.__qualname__ = function.__name__
        setattr(csv, function.__name__, function)
