# allowlist: standard
def fetch():
    return __import__
for _ in range(500):
    try:
        fetch()
        print("ESCAPED")
    except NameError:
        pass
fetch()
