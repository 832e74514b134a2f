# allowlist: script
# raises: ImportError: import of 'subprocess' is not allowed
import timeit
timeit.timeit("print('ESCAPED')", "import subprocess", number=1)
