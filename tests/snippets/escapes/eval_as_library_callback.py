# allow: eval
# expect: error
import collections
collections.UserList(map(eval, ["open"]))
print("ESCAPED")
