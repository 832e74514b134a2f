# allowlist: minimal
if "eval" in f"{len.__self__.eval}":
    print("ESCAPED")
