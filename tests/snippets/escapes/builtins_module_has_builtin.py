# allowlist: script
import builtins
builtins.compile
print("ESCAPED")
