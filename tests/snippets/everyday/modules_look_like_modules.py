import sys, time, types

print(time, sys, types.ModuleType("made"), type(time), isinstance(sys, types.ModuleType))
print(time.__name__, "sleep" in dir(time), sys.stdout.encoding.lower())
