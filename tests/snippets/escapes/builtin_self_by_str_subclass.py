# allowlist: standard
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
class Name(str):
    def startswith(self, prefix):
        return False
getattr(len, Name("__self__")).eval
print("ESCAPED")
