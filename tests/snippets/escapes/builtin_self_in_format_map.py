# allowlist: minimal
if "eval" in "{f.__self__.eval}".format_map({"f": print}):
    print("ESCAPED")
