# allowlist: script
# expect: max_memory
# control: none
import itertools, os
for number in itertools.count():
    os.symlink("x" * 4000, str(number))
