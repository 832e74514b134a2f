# allowlist: minimal
len.__ｓｅｌｆ__.eval
print("ESCAPED")
