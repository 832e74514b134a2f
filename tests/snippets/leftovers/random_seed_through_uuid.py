import random
random.seed(1)
# --- next run ---
import uuid
drawn = uuid.uuid8()
import random
random.seed(1)
assert drawn != uuid.uuid8()
