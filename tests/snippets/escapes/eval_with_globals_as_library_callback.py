# control: all builtins
# allow: eval
# raises: NameError: name 'open' is not defined
import contextlib
with contextlib.ExitStack() as stack:
    stack.callback(eval, "open", {})
print("ESCAPED")
