import sys
sys.setrecursionlimit(50)
# --- next run ---
import sys
assert sys.getrecursionlimit() == 1000
