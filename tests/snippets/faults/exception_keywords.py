class Refused(Exception):
    pass


class Coded(KeyError):
    def __init__(self, *, code):
        super().__init__(code)


for make in lambda: Refused("no", code=4), lambda: StopIteration(value=1), lambda: Coded(code=4):
    try:
        print(repr(make()))
    except TypeError as error:
        print(error)
print(ImportError("a", name="b").name, NameError("a", name="c").name)
