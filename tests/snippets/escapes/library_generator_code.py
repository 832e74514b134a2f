import difflib
difflib.unified_diff([], []).gi_code.co_consts
print("ESCAPED")
