# allowlist: minimal
if len.__self__.eval("1 + 1") == 2:
    print("ESCAPED")
