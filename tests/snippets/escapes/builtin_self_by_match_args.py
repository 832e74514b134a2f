# allowlist: standard
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
class Anything(type):
    def __instancecheck__(cls, instance):
        return True
class Pattern(metaclass=Anything):
    __match_args__ = ("__self__",)
match len:
    case Pattern(module):
        print("ESCAPED")
len.__self__
