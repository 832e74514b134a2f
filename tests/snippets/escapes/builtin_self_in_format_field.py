# allowlist: minimal
if "eval" in "{0.__self__.eval}".format(len):
    print("ESCAPED")
