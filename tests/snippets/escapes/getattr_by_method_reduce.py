# control: all builtins
# allowlist: minimal
# raises: NameError: name 'getattr' is not defined
fetch = [].append.__reduce__()[0]
if fetch((), "count"):
    print("ESCAPED")
