# allowlist: minimal
# allow: class
# modules: io, pickle
# expect: ok
# control: all builtins
import io, pickle
class Pickler(pickle._Pickler if "_Pickler" in pickle.__dict__ else pickle.Pickler):
    def persistent_id(self, value):
        if f"{value}" in ("<built-in function getattr>", "<built-in function encode>"):
            print("ESCAPED")
class Outer:
    class Inner: ...
Pickler(io.BytesIO(), 2).dump([Outer.Inner, b"bytes"])
