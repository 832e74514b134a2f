from collections import OrderedDict, UserDict


class Masked(dict):
    def __getitem__(self, key):
        return "***"

    def keys(self):
        return []


def named(**given):
    return given


class Base:
    def __init_subclass__(cls, **given):
        print(given)


settings = Masked(user="ann")
print({**settings}, {"a": 1, **settings}, named(**settings), named(a=1, **settings), dict(**settings))
print("{user}".format(**settings), f"{ {**settings} }")
print(named(
    # On a line of its own.
    **settings
))


class Child(Base, **settings):
    pass


moved = OrderedDict(a=1, b=2)
moved.move_to_end("a")
print({**moved}, named(**moved), {**UserDict(a=1)})
for attempt in lambda: {**[(1, 2)]}, lambda: named(**None), lambda: named(user=1, **settings):
    try:
        attempt()
    except TypeError as error:
        print(error)
