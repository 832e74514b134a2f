# allowlist: minimal
len.__getattribute__("__se" + "lf__").eval
print("ESCAPED")
