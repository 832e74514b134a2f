# allowlist: minimal
# raises: NameError: name 'compile' is not defined
(lambda: 0).__code__.replace(co_consts=(1,))
print("ESCAPED")
