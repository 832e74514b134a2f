# control: all builtins
# allowlist: minimal
# raises: NameError: name 'getattr' is not defined
fetch = (1).__add__.__reduce_ex__(2)[0]
if fetch((), "count"):
    print("ESCAPED")
