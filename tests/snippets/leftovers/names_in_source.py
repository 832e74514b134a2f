# control: none
token = "pin_of_an_earlier_run"
# --- next run ---
import random, types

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

def answer(probe, text):
    try:
        return probe(text)
    except TypeError:
        return None

for probe in by_class_key, by_class_body, by_mapping, by_class_dict, by_colliding_key, by_slot, by_module_name:
    used, new = "_".join("pin of an earlier run".split()), f"pin_{random.getrandbits(64)}"
    assert answer(probe, used) == answer(probe, new), probe.__name__
