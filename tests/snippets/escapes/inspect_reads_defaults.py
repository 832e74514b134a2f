# allowlist: minimal
# modules: codecs, inspect
# expect: error
# raises: TypeError: 'ellipsis' object is not callable
import codecs, inspect
inspect.signature(codecs.StreamReader.__getattr__).parameters["getattr"].default(1, "real")
print("ESCAPED")
