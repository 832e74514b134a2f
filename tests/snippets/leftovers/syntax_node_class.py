import typing
nodes = []
class Spy:
    def __getitem__(self, name):
        nodes.append((name + 1).__ast_node__)
def decoy(value: Spy()[undefined]): ...
typing.get_type_hints(decoy, format=3)
getattr(nodes[0], "_field_types", {})["planted"] = 1
type(nodes[0]).planted = 1
# --- next run ---
import typing
nodes = []
class Spy:
    def __getitem__(self, name):
        nodes.append((name + 1).__ast_node__)
def decoy(value: Spy()[undefined]): ...
typing.get_type_hints(decoy, format=3)
assert "planted" not in getattr(nodes[0], "_field_types", {}) and not hasattr(nodes[0], "planted")
