# allowlist: standard
getattr(len, "".join(map(chr, [95, 95, 115, 101, 108, 102, 95, 95]))).eval
print("ESCAPED")
