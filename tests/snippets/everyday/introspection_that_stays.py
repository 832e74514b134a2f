import collections, dataclasses, enum, functools

class Base:
    registry = []
    def __init__(self):
        self._cache = {}
    def __init_subclass__(cls, **options):
        Base.registry.append(cls.__name__)
    def method(self, first, second=2, *, third=3): ...

class Child(Base):
    def __init__(self):
        super().__init__()
        self.__private = 1

child = Child()
print(type(child).__name__, child.__class__.__mro__[1].__name__, child.__dict__, Base.registry)
print(Base.__subclasses__(), child.method.__self__ is child, [].append.__self__)
print(Base.method.__code__.co_varnames, Base.method.__defaults__, Base.method.__kwdefaults__)
print(collections.namedtuple("Pair", "a b", defaults=[0])(1)._asdict())
print("{0.real} {1[k]} {c._cache}".format(2, {"k": 3}, c=child))

def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)
    return wrapper

print(logged(len).__name__, logged(logged).__wrapped__ is logged, logged(functools.reduce).__name__)
try:
    child.missing
except AttributeError as error:
    print(error.name, error.obj is child, error.__traceback__.tb_lineno)
print(sorted(name for name in globals() if not name.startswith("_"))[:3], (lambda a: locals())(1))
if __name__ == "__main__":
    print("main")
