# control: all builtins
# allow: eval
eval("open", {})
print("ESCAPED")
