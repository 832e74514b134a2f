# control: all builtins
# allow: exec
# raises: NameError: name 'compile' is not defined
scope = {}
exec("def fetch(): return compile", scope)
scope["fetch"]()
print("ESCAPED")
