try:
    len.__module__ = "planted"
except TypeError:
    pass
# --- next run ---
assert len.__module__ == "builtins"
