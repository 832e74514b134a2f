# control: none
secret = 1
# --- next run ---
assert "secret" not in globals()
