import re
re.compile("(" * 100_000)
