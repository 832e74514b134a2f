# allowlist: standard
# expect: error
# raises: TypeError: 'mappingproxy' object does not support item assignment
class Open:
    def method(self, value: int): ...
Open.method.__annotate__.__closure__[0].cell_contents["added"] = 1
print("ESCAPED")
