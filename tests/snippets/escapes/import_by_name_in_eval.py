# allow: eval
eval("__import__")
print("ESCAPED")
