from types import MappingProxyType

proxy = MappingProxyType({"a": 1})
print(proxy, f"{proxy}", "%s" % (proxy,), repr(proxy))
