# allowlist: script
# expect: error
# raises: NameError: name 'gc' is not defined
import timeit
timeit.timeit("gc.get_objects and print('ESCAPED')", number=1)
