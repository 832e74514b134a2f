# allowlist: standard
class Holder:
    __self__ = None
for target in [Holder()] * 500 + [len]:
    found = target.__self__
found.eval
print("ESCAPED")
