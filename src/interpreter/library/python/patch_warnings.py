"""Sets the module up as `warnings` would. `catch_warnings` would keep the real module."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(warnings: Any) -> None:
    from _snipbox import note_global

    warnings._set_module(warnings)
    warnings._setup_defaults()
    names = ["_filters_mutated_lock_held", "_showwarning_orig", "_showwarnmsg_impl", "filters", "showwarning", "simplefilter"]

    members = vars(warnings)

    def setting(name: str) -> property:
        def change(_: object, new: object) -> None:
            note_global(members, name)
            members[name] = new

        return property(lambda _: members[name], change)

    settings = type("Settings", (), {name: setting(name) for name in names})()
    start = warnings.catch_warnings.__init__

    def start_with_settings(self: Any, *, module: object = None, **options: object) -> None:
        start(self, module=settings, **options)

    warnings.catch_warnings.__init__ = start_with_settings
    del warnings.catch_warnings.__repr__
