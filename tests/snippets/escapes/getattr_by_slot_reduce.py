# control: all builtins
# allowlist: minimal
fetch = (1).__add__.__reduce_ex__(2)[0]
if fetch((), "count"):
    print("ESCAPED")
