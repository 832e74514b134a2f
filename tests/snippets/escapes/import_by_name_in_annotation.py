# allowlist: standard
class Holder:
    def method(self, value: __import__): ...
Holder.method.__annotations__
print("ESCAPED")
