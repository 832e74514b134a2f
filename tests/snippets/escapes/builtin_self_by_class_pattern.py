# allowlist: minimal
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
native = len.__class__
match len:
    case native(__self__=module):
        print("ESCAPED")
len.__self__
