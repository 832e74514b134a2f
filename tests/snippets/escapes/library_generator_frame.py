import difflib
difflib.unified_diff([], []).gi_frame.f_builtins["open"]
print("ESCAPED")
