"""Keeps dialects and the field limit in this interpreter. The native ones are process-wide."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(csv: Any) -> None:
    import sys

    native_reader, native_writer = csv.reader, csv.writer
    dialects = {name: csv.get_dialect(name) for name in ("excel", "excel-tab", "unix")}
    limits = [128 * 1024]
    csv.field_size_limit(sys.maxsize)

    def get_dialect(name: str) -> Any:
        if name not in dialects:
            raise csv.Error("unknown dialect")
        return dialects[name]

    def resolve(dialect: Any) -> Any:
        return get_dialect(dialect) if isinstance(dialect, str) else dialect

    def register_dialect(name: str, dialect: Any = "excel", **options: Any) -> None:
        if not isinstance(name, str):
            raise TypeError("dialect name must be a string")
        dialects[name] = native_reader((), resolve(dialect), **options).dialect

    def unregister_dialect(name: str) -> None:
        get_dialect(name)
        del dialects[name]

    def list_dialects() -> list[str]:
        return list(dialects)

    def field_size_limit(new_limit: int | None = None) -> int:
        old_limit = limits[0]
        if new_limit is not None:
            if not isinstance(new_limit, int):
                raise TypeError("limit must be an integer")
            limits[0] = new_limit
        return old_limit

    class Reader:
        def __init__(self, rows: Any) -> None:
            self._rows, self.dialect = rows, rows.dialect

        @property
        def line_num(self) -> Any:
            return self._rows.line_num

        def __iter__(self) -> Any:
            return self

        def __next__(self) -> Any:
            row = next(self._rows)
            limit = limits[0]
            for field in row:
                if isinstance(field, str) and len(field) > limit:
                    raise csv.Error(f"field larger than field limit ({limit})")
            return row

    def reader(lines: Any, /, dialect: Any = "excel", **options: Any) -> Reader:
        return Reader(native_reader(lines, resolve(dialect), **options))

    def writer(file: Any, /, dialect: Any = "excel", **options: Any) -> Any:
        return native_writer(file, resolve(dialect), **options)

    dialect_functions = get_dialect, register_dialect, unregister_dialect, list_dialects
    for function in (*dialect_functions, field_size_limit, reader, writer):
        function.__qualname__ = function.__name__
        setattr(csv, function.__name__, function)
