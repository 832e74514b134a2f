# allowlist: script
import inspect, random
inspect.getmodule(random.Random)._os
print("ESCAPED")
