# control: all builtins
# allow: eval
# raises: NameError: name 'open' is not defined
eval("open", {})
print("ESCAPED")
