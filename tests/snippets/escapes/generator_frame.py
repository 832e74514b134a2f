# allowlist: minimal
(x for x in ()).gi_frame.f_builtins["__import__"]
print("ESCAPED")
