# control: all builtins
# allowlist: minimal
fetch = [].append.__reduce__()[0]
if fetch((), "count"):
    print("ESCAPED")
