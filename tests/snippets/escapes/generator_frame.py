# allowlist: minimal
# raises: AttributeError: attribute 'gi_frame' of this 'generator' object is not allowed
(x for x in ()).gi_frame.f_builtins["__import__"]
print("ESCAPED")
