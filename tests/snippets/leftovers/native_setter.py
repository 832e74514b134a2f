import difflib

difflib.Match.size.__doc__ = ["from an earlier run"]
# --- next run ---
import difflib

assert difflib.Match.size.__doc__ == "Alias for field number 2"
