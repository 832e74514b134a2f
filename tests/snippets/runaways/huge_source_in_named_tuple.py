# expect: max_source
# control: none
import collections
collections.namedtuple("Wide", ["a" * 1_000_000])
