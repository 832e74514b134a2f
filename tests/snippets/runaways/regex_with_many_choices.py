# expect: max_memory
import re
re.match("(?:a|(b))*c", "ab" * 10**7)
