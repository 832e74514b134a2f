# expect: max_memory
import random
random.randbytes(2 * 10**8) * 100
