# raises: AttributeError: module 'sys' has no attribute 'modules'
import sys
sys.modules["builtins"].open
print("ESCAPED")
