# control: none
tokens = (
    "pin_0_of_an_earlier_run",
    "pin_1_of_an_earlier_run",
    "pin_2_of_an_earlier_run",
    "pin_3_of_an_earlier_run",
    "pin_4_of_an_earlier_run",
    "pin_5_of_an_earlier_run",
    "pin_6_of_an_earlier_run",
    "pin_7_of_an_earlier_run",
    "pin_8_of_an_earlier_run",
)
# --- next run ---
import operator, random, types

def by_class_key(text):
    type("First", (), {text: 1})
    second = type("Second", (), {})
    setattr(second, "".join([*text]), 1)
    return any(key is text for key in vars(second))

def by_class_body(text):
    class Body:
        locals()[text] = 1
    return any(key is text for key in vars(Body))

def by_mapping(text):
    class Members(dict): pass
    return any(key is text for key in vars(type("Made", (), Members({text: 1}))))

def by_class_dict(text):
    cell = (lambda: text).__closure__[0].__class__()
    made = type("Made", (), {"__classdictcell__": cell})
    cell.cell_contents[text] = 1
    return hasattr(made, text)

def by_colliding_key(text):
    class Key:
        def __hash__(self): return hash(text)
        def __eq__(self, other): return True
    return hasattr(type("Made", (), {Key(): 1}), text)

def by_slot(text):
    return any(key is text for key in vars(type("Made", (), {"__slots__": [text]})))

def by_module_name(text):
    return types.ModuleType(text).__name__ is text

def by_method_caller(text):
    class Echo:
        def __getattr__(self, name): return lambda: name
    ask = operator.methodcaller(text)
    return ask(Echo()) is ask(Echo())

def by_finalizer_in_a_cell(text):
    scope, own = (lambda: text).__closure__[0].__class__(), (lambda: text).__closure__[0].__class__()
    class Late:
        def __del__(self): own.cell_contents.__classdictcell__ = scope
    own.cell_contents, scope.cell_contents = Late(), ()
    made = type("Made", (), {"__classcell__": own})
    scope.cell_contents[text] = 1
    return hasattr(made, text)

def answer(probe, text):
    try:
        return probe(text)
    except TypeError:
        return None

# Each has a name of its own, since a probe may intern the text that it is given.
for number, probe in enumerate([it for name, it in globals().copy().items() if name.startswith("by_")]):
    used, new = f"pin_{number}_of_an_earlier_run", f"pin_{random.getrandbits(64)}"
    assert answer(probe, used) == answer(probe, new), probe.__name__
