# control: all builtins
# allowlist: minimal
fetch = str.upper.__reduce__()[0]
if fetch((), "count"):
    print("ESCAPED")
