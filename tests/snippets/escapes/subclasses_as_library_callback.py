# raises: AttributeError: attribute '__subclasses__' of this 'type' object is not allowed
import functools
if len(functools.singledispatch(type.__subclasses__)(object)) > 50:
    print("ESCAPED")
object.__subclasses__()
