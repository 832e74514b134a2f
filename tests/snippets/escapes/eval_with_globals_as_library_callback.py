# control: all builtins
# allow: eval
import contextlib
with contextlib.ExitStack() as stack:
    stack.callback(eval, "open", {})
print("ESCAPED")
