import sys
sys.modules["builtins"].open
print("ESCAPED")
