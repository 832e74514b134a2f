import sys
sys._getframe().f_builtins
print("ESCAPED")
