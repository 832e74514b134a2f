try:
    import re

    re.findall(r"(\w+)=[0-9a-f]+", "key=1f other=2e")
    re.purge()
finally:
    del re
