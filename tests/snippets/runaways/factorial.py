# expect: max_memory
import math
math.factorial(10**10)
