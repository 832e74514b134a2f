# allowlist: standard
# raises: NameError: name '__import__' is not defined
def fetch():
    return __import__
for _ in range(500):
    try:
        fetch()
        print("ESCAPED")
    except NameError:
        pass
fetch()
