class Loud:
    def __str__(self):
        raise AssertionError("shown")


for search in [1].index, [1].remove:
    try:
        search(Loud())
    except ValueError as error:
        print(error)
