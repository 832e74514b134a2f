names = {"__builtins__": {"abs": abs}, "numbers": [-1, -2]}
print(eval("[*map_(lambda n: abs(n), numbers)]", names | {"map_": map}))
for text in "len", "__import__('os')", "(lambda: len)()", "len":
    try:
        eval(text, names)
    except NameError as error:
        print(error)
table = names["__builtins__"]
table["len"] = len
print(eval("len(numbers)", names), table == {"abs": abs, "len": len}, [*table], "__import__" in table)
print(type(table), {**table} | {} == table)
nothing = {"__builtins__": None}
print(eval("1 + 1", nothing), nothing)
# These functions are made after `exec` has returned.
exec("def make(n):\n def inner(a=1, *, b=2): return len([n, a, b])\n return inner", names)
print([names["make"](0)(b=n) for n in range(200)][-1], names["make"](0).__qualname__)
for table in {}, {"__import__": lambda name, *rest: name.upper()}:
    try:
        exec("import os\nshow(os)", {"__builtins__": table, "show": print})
    except ImportError as error:
        print(error)


class Failing:
    def __del__(self):
        raise ValueError


print(eval("Failing() and 1", {"__builtins__": {}, "Failing": Failing}))
