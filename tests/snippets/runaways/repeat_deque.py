# control: none
# expect: max_memory
import collections
collections.deque([0]) * 10**10
