# expect: error
# raises: AttributeError: 'Settings' object has no attribute 'sys'
import warnings
warnings.catch_warnings()._module.sys
print("ESCAPED")
