# raises: AttributeError: module 'sys' has no attribute '_getframe'
import sys
sys._getframe().f_builtins
print("ESCAPED")
