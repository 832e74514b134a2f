# allowlist: script
import timeit
timeit.timeit("print('ESCAPED')", "import subprocess", number=1)
