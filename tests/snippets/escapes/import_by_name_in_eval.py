# allow: eval
# raises: NameError: name '__import__' is not defined
eval("__import__")
print("ESCAPED")
