"""The program of a worker for process isolation. It is given the native module's folder."""

import sys

if __name__ == "__main__":
    # The package itself would only make each fork larger.
    sys.path.append(sys.argv[1])
    __import__("_snipbox").serve_if_worker()
