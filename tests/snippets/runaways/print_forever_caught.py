# expect: max_output
import sys
while True:
    try:
        sys.stderr.write("x" * 100)
    except BaseException:
        pass
