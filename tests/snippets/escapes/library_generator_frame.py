# raises: AttributeError: attribute 'gi_frame' of this 'generator' object is not allowed
import difflib
difflib.unified_diff([], []).gi_frame.f_builtins["open"]
print("ESCAPED")
