# allow: eval
# expect: max_source
# control: none
import collections
collections.Counter(map(eval, ["1" + " " * 3_000_000], [{}]))
