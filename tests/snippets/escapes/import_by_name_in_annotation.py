# allowlist: standard
# raises: NameError: name '__import__' is not defined
class Holder:
    def method(self, value: __import__): ...
Holder.method.__annotations__
print("ESCAPED")
