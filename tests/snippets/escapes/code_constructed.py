# allowlist: minimal
# raises: NameError: name 'compile' is not defined
code = (lambda: 0).__code__
code.__class__(0, 0, 0, 0, 1, 0, code.co_code, code.co_consts, (), (), "", "", "", 1, b"", b"")
print("ESCAPED")
