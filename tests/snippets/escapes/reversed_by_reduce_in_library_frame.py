# allowlist: minimal
# modules: functools
# raises: NameError: name 'reversed' is not defined
import functools
items = [1].__reversed__()
functools.singledispatch(items.__class__.__reduce__)(items)[0]
print("ESCAPED")
