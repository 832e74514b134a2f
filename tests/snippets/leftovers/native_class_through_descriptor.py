# control: none
for name in "__abstractmethods__", "__doc__", "__name__", "__module__", "__annotations__":
    try:
        type.__dict__[name].__set__(object, {"planted": 1} if "ann" in name else "planted")
    except TypeError:
        pass
# --- next run ---
assert object() and object.__doc__ != "planted" and repr(object) == "<class 'object'>"
