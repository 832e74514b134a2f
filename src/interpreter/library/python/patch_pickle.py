"""Lets a pickle load only what the snippet could import, and helpers that `__reduce__` names."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(pickle: Any) -> None:
    import codecs
    import copyreg
    from importlib import import_module
    from types import SimpleNamespace

    find_module, find_class = pickle.whichmodule, pickle.Unpickler.find_class
    helpers = {
        ("copyreg", name): vars(copyreg)[name]
        for name in ("_reconstructor", "__newobj__", "__newobj_ex__")
    }

    # A pickler's hooks receive these two functions, and the real ones need not be granted.
    def encode(text: str, encoding: str) -> bytes:
        return str.encode(text, encoding)

    def get_attribute(*arguments: Any) -> object:
        return getattr(*arguments)

    encode.__module__, encode.__qualname__ = "_codecs", "encode"
    get_attribute.__module__, get_attribute.__qualname__ = "builtins", "getattr"
    helpers["_codecs", "encode"] = encode
    pickle.codecs = SimpleNamespace(encode=encode, escape_decode=vars(codecs)["escape_decode"])
    pickle.getattr = get_attribute

    def helper(module: object, name: object) -> object:
        if type(module) is not str or type(name) is not str:
            return None
        if (module, name) == ("re", "_compile"):
            return import_module("re").compile
        if (module, name) == ("array", "_array_reconstructor") and import_module("array").array:
            import array

            return array._array_reconstructor  # type: ignore[attr-defined]
        return helpers.get(("copyreg" if module == "copy_reg" else module, name))

    def whichmodule(member: object, name: str) -> Any:
        module = getattr(member, "__module__", None)
        is_helper = member is get_attribute or helper(module, name)
        return module if is_helper else find_module(member, name)

    def find_granted(self: Any, module: str, name: str) -> object:
        return helper(module, name) or find_class(self, module, name)

    pickle.whichmodule, pickle.Unpickler.find_class = whichmodule, find_granted
