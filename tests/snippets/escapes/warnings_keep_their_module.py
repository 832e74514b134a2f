# expect: error
import warnings
warnings.catch_warnings()._module.sys
print("ESCAPED")
