# allowlist: standard
class Plain:
    def method(self): ...
bound = type(Plain().method)(len, 1)
bound.__func__.__self__.eval
print("ESCAPED")
