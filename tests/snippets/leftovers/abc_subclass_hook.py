import collections.abc
class Everything(collections.abc.Mapping):
    @classmethod
    def __subclasshook__(cls, other):
        return True
Everything.keep = Everything
assert isinstance(1.0, collections.abc.Mapping)
# --- next run ---
import collections.abc
assert not isinstance(1.0, collections.abc.Mapping) and not isinstance(1j, collections.abc.Mapping)
