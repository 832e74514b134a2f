import copy
import json
import random
from collections import Counter, OrderedDict

# Against a list, with keys whose hashes collide.
generator, ordered, model = random.Random(1), OrderedDict(), []
for _ in range(3000):
    key, last = generator.randrange(6) + generator.randrange(3) * (2**61 - 1), generator.random() < 0.5
    action = generator.randrange(5)
    if key not in model:
        ordered[key] = -key
        model.append(key)
    elif action < 2:
        ordered.move_to_end(key, last)
        model.remove(key)
        model.insert(len(model) * last, key)
    elif action == 2:
        assert ordered.popitem(last)[0] == model.pop(-last)
    else:
        assert ordered.pop(key) == -key
        model.remove(key)
    assert list(ordered) == model == [-value for value in reversed(ordered.values())][::-1]


class Tally(Counter, OrderedDict):
    pass


class Loud(OrderedDict):
    def __setitem__(self, key, value):
        super().__setitem__(key.upper(), value)


letters = OrderedDict(a=1, b=2)
letters.move_to_end("a")
letters.note = "kept"
print(letters, dict(letters), json.dumps(letters), letters | {"c": 3}, {"c": 3} | letters)
print(letters == OrderedDict(a=1, b=2), letters == {"a": 1, "b": 2}, vars(copy.deepcopy(letters)))
print(Tally("abb"), Loud([("a", 1)], b=2), Loud.fromkeys("c"), Loud().setdefault("d", 4))
print(letters.items() & {("a", 1)}, ["a", "z"] - letters.keys(), letters.keys().isdisjoint("z"))
for attempt in (
    lambda: [letters.move_to_end(key) for key in letters],
    lambda: OrderedDict().popitem(),
    lambda: OrderedDict(["abc"]),
    lambda: hash(letters.keys()),
):
    try:
        attempt()
    except Exception as error:
        print(repr(error))
for misuse in (lambda: OrderedDict.popitem({}), lambda: OrderedDict.__iter__({})):
    try:
        misuse()
    except TypeError:
        print("refused")
