# expect: error
# raises: ValueError
import math
math.__name__ = "json"
import json
try:
    from math import decoder
except ImportError:
    raise ValueError from None
print("ESCAPED")
