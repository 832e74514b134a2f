# control: all builtins
# allow: exec
scope = {}
exec("def fetch(): return compile", scope)
scope["fetch"]()
print("ESCAPED")
