import random
random.seed(1)
# --- next run ---
import random
assert random.random() != random.Random(1).random()
