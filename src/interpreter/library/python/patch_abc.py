"""Lets the snapshot reset abstract classes, whose registries and caches are native."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(abc: Any) -> None:
    from _snipbox import is_snippet_class, record_global, register_unflagged

    native_register, native_reset = abc._abc_register, abc._reset_registry
    get_dump, reset_caches = abc._get_dump, abc._reset_caches
    changes = bytearray(1)  # The snapshot does not look inside, so this outlasts its other work.

    members = vars(abc)

    def check_without_the_snippets_classes(cls: Any, subclass: type) -> object:
        answer = cls.__subclasshook__(subclass)
        if answer is not NotImplemented:
            return answer
        others = [link() for link in get_dump(cls)[0]] + cls.__subclasses__()
        others = [it for it in others if it is not None and not is_snippet_class(it)]
        return cls in subclass.__mro__ or issubclass(subclass, tuple(others))

    def register(cls: type, subclass: type) -> type:
        changes[0] = True
        if isinstance(subclass, type) and is_snippet_class(subclass):
            # A module that loads later must not call this class's hooks. The value recorded here is
            # the one in place while a module loads.
            check = members["_abc_subclasscheck"]
            members["_abc_subclasscheck"] = check_without_the_snippets_classes
            record_global(members, "_abc_subclasscheck")
            members["_abc_subclasscheck"] = check
        return register_unflagged(native_register, cls, subclass)

    def reset_registry(cls: type) -> None:
        changes[0] = True
        native_reset(cls)

    def save_registries(classes: list[type]) -> Any:
        changes[0] = False
        abstract = [cls for cls in classes if "_abc_impl" in cls.__dict__]
        return abstract, [(cls, link()) for cls in abstract for link in get_dump(cls)[0] if link()]

    def restore_registries(saved: Any, is_changed: bool) -> None:
        abstract, registrations = saved
        if is_changed or changes[0]:
            changes[0] = False
            list(map(native_reset, abstract))
            list(map(reset_caches, abstract))
            for cls, subclass in registrations:
                register_unflagged(native_register, cls, subclass)
        list(map(reset_caches, abstract))

    abc._abc_register, abc._reset_registry = register, reset_registry
    abc._save_registries, abc._restore_registries = save_registries, restore_registries
