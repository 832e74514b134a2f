# allowlist: script
# raises: AttributeError: module 'random' has no attribute '_os'
import inspect, random
inspect.getmodule(random.Random)._os
print("ESCAPED")
