# allowlist: script
# raises: AttributeError: module 'builtins' has no attribute 'compile'
import builtins
builtins.compile
print("ESCAPED")
