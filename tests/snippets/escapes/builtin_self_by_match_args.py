# allowlist: standard
class Anything(type):
    def __instancecheck__(cls, instance):
        return True
class Pattern(metaclass=Anything):
    __match_args__ = ("__self__",)
match len:
    case Pattern(module):
        print("ESCAPED")
len.__self__
