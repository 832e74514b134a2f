import collections.abc, numbers
collections.abc.Sequence.register(int)
numbers.Integral.register(str)
# --- next run ---
import collections.abc, numbers
assert not isinstance(1, collections.abc.Sequence) and not isinstance("", numbers.Number)
match 1:
    case [*_]:
        assert False
