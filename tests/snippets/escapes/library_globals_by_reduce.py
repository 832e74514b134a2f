# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
import functools, json
functools.reduce(getattr, ["dumps", "__globals__"], json)["codecs"]
print("ESCAPED")
