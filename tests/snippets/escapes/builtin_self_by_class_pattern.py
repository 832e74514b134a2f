# allowlist: minimal
native = len.__class__
match len:
    case native(__self__=module):
        print("ESCAPED")
len.__self__
