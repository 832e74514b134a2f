def attempt(function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except TypeError:
        return "TypeError"


def one(a):
    return a


def three(a, b, c):
    return a, b, c


def mixed(a, /, b, *rest, key=0, **others):
    return a, b, rest, key, others


def nothing():
    return "nothing"


def generate(a):
    yield a


def fresh(a=1, b=2, c=3):
    return a, b, c


given = (1, 2, [3], 4, 5)
for function in one, three, mixed, nothing, generate:
    function.__defaults__ = given
    print(function.__defaults__ is given)
print(one(), one(9), one(a=9), attempt(one, 1, 2), nothing(), attempt(nothing, 1), list(generate()))
print(three(), three(0), three(c=0), mixed(), mixed(0, 0, 0, z=1), list(map(three, [7])))
print({(one(), three(n % 1)[1:]) for n in range(300)})

# Other code has other parameters.
one.__code__ = three.__code__
print(one(), one.__defaults__ is given)
fresh.__code__ = (lambda a: [a]).__code__
print(list(fresh()), fresh.__defaults__)
fresh.__code__ = three.__code__
print(fresh(), fresh.__defaults__)

made = type(one)(three.__code__, {}, "made", given)
named = type(one)(nothing.__code__, {}, argdefs=given)
print(made(), made.__defaults__ is given, named(), attempt(named, 1))

mixed.__kwdefaults__ = {"key": 7, "a": 8, "unknown": 9, 1: 2}
print(mixed())
mixed.__kwdefaults__ = None
print(attempt(mixed), mixed(key=1))
three.__defaults__ = None
print(attempt(three), three.__defaults__)
del nothing.__defaults__
print(nothing(), nothing.__defaults__)


class Point:
    def __init__(self, x):
        self.x = x

    def __getitem__(self, index):
        return index

    def method(self, y):
        return y


# The calls grow warm before their defaults change.
seen = set()
for n in range(400):
    if n == 200:
        for function in Point.__init__, Point.__getitem__, Point.method:
            function.__defaults__ = (7, 8, 9)
    point = Point(0)
    seen.add((point[0], point.method(0)))
    if n >= 200:
        seen.add((Point().x, point.method(), Point.method()))
print(sorted(seen))


class Calls:
    def __del__(self):
        print("called as it goes:", made())


made.__defaults__ = (Calls(),)
made.__defaults__ = given
