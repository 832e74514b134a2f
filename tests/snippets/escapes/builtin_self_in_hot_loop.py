# allowlist: standard
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
class Holder:
    __self__ = None
for target in [Holder()] * 500 + [len]:
    found = target.__self__
found.eval
print("ESCAPED")
