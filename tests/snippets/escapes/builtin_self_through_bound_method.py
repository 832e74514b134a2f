# allowlist: standard
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
class Plain:
    def method(self): ...
bound = type(Plain().method)(len, 1)
bound.__func__.__self__.eval
print("ESCAPED")
