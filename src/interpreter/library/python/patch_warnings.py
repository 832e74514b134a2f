"""Initialises the module as `warnings` would, and hides it from `catch_warnings` objects."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(warnings: Any) -> None:
    from _entered import exit_after_stop  # type: ignore[import-not-found]
    from _snipbox import record_global

    exit_after_stop(warnings.catch_warnings)
    warnings._set_module(warnings)
    warnings._setup_defaults()
    members, show = vars(warnings), warnings.showwarning
    # A placeholder for the real `showwarning`, which need not be granted.
    usual = object()

    def setting(name: str) -> property:
        def change(_: object, new: object) -> None:
            record_global(members, name)
            members[name] = show if new is usual else new

        return property(lambda _: usual if members[name] is show else members[name], change)

    class Settings:
        filters, _showwarnmsg_impl = setting("filters"), setting("_showwarnmsg_impl")
        showwarning, _showwarning_orig = setting("showwarning"), usual

        def simplefilter(self, *details: object) -> None:
            warnings.simplefilter(*details)

        def _filters_mutated_lock_held(self) -> None:
            warnings._filters_mutated_lock_held()

    settings = Settings()
    start = warnings.catch_warnings.__init__

    def start_with_settings(self: Any, *, module: object = None, **options: object) -> None:
        start(self, module=settings, **options)

    warnings.catch_warnings.__init__ = start_with_settings
    del warnings.catch_warnings.__repr__
