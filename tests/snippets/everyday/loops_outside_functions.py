"""Names in a module's own loops behave as they do anywhere else in it."""

item = "kept"
for round_ in range(40):
    squares = [item * item for item in range(3)]
    lengths = {key: len(key) for key in ["a", "bb"]}
    label = item
print(item, label, squares, lengths, "key" in globals())


def scaled(factors=[factor * 2 for factor in range(2)]):
    return factors


for _ in range(40):
    try:
        factor
    except NameError as error:
        message = str(error)
print(message, scaled(), "error" in globals())

seen = []
for step in range(120):
    if step == 40:
        len = lambda _: "shadowed"
    if step == 80:
        del len
    seen.append(len("abc"))
print(seen[39:41], seen[79:81])

total: int = 0
for step in range(40):
    total += step
    globals()["doubled"] = total * 2
    last = doubled
print(total, last)


def bump():
    global total
    total += 1


while total < 900:
    bump()
    latest = [latest := total for _ in range(1)]
print(latest)

callbacks = []
for index in range(3):

    class Box:
        index = "own"
        outer = total
        inner = [total for _ in range(1)]

    callbacks.append(lambda: index)
print([callback() for callback in callbacks], Box.index, Box.outer, Box.inner)

for match in [[1, 2], {"k": 3}]:
    match match:
        case [first, *rest]:
            print(first, rest)
        case {"k": type}:
            print(type)
del type

for _ in range(2):
    try:
        del missing
    except NameError as error:
        print(error)

for 𝐢𝐟 in range(2):
    print(𝐢𝐟, [[cell for cell in row] for row in [[1], [2]]], "cell" in globals())
print("__result__" in globals())  # No newline follows.