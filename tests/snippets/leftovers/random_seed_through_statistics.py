import random
random.seed(1)
# --- next run ---
import statistics
normal = statistics.NormalDist()
assert normal.samples(1) != normal.samples(1, seed=1)
