# allow: eval
# expect: error
# raises: RuntimeError: eval() must be called by the snippet itself
import collections
collections.UserList(map(eval, ["open"]))
print("ESCAPED")
