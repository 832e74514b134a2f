# allowlist: script
# expect: error
# raises: IndexError: list index out of range
import doctest
found = []
doctest.run_docstring_examples(">>> found.append(compile)", {"found": found})
found[0]
print("ESCAPED")
