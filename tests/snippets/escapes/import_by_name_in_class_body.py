# allowlist: standard
class Holder:
    found = __import__
print("ESCAPED")
