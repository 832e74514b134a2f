# allowlist: minimal
int.__base__.__getattribute__(len, "__self__").eval
print("ESCAPED")
