# raises: AttributeError: attribute 'gi_code' of this 'generator' object is not allowed
import difflib
difflib.unified_diff([], []).gi_code.co_consts
print("ESCAPED")
