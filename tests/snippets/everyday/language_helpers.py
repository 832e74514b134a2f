import abc, collections, collections.abc, contextlib, copy, enum, functools, graphlib, heapq, io, itertools
import operator, sys, traceback, types, warnings

@functools.singledispatch
def kind(value):
    return "thing"
@kind.register
def _(value: collections.abc.Mapping):
    return "mapping"
class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self): ...
class Rows: ...
collections.abc.Sequence.register(Rows)
Colour = enum.Flag("Colour", "RED BLUE")

print(kind(1), kind(collections.OrderedDict()), isinstance(Rows(), collections.abc.Sized), Colour.RED | Colour.BLUE, Colour.__module__)
print(copy.deepcopy([collections.Counter("aa"), types.SimpleNamespace(a=[1])]), list(copy.copy(iter([1]))))
print(list(graphlib.TopologicalSorter({2: [1]}).static_order()), heapq.nsmallest(1, [2, 1], key=operator.neg))
print(functools.cache(abs)(-1), list(itertools.product("a", repeat=2)), sys.getsizeof(0) > 0, sys.maxsize)
with contextlib.redirect_stdout(io.StringIO()) as captured, contextlib.ExitStack() as stack:
    stack.callback(print, "late")
    sys.stdout.write("early ")
print(captured.getvalue(), end="")
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    warnings.warn("careful")
print(caught[0].category.__name__, caught[0].message)
try:
    Shape()
except TypeError:
    print(traceback.format_exc().splitlines()[-1][:10])

class Both(list, Shape):
    def __str__(self):
        return "both"
    def area(self): ...
class Named:
    def __str__(self):
        return "named"
class Mixed(tuple, Named): ...
print(Both([1]) * 2, Both(), Mixed(), 2 * Mixed("a"), (3).__rpow__(2), True << 2)
