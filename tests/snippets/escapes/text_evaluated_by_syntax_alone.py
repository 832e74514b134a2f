# allowlist: minimal
# raises: NameError: name 'eval' is not defined
def generic[T](): ...
(generic.__type_params__[0] | "print('ESCAPED')").__args__[1].evaluate(globals={"print": print})
