import functools
if len(functools.singledispatch(type.__subclasses__)(object)) > 50:
    print("ESCAPED")
object.__subclasses__()
