# allowlist: script
import os
os.environ["LEFT"] = "1"
os.chdir("/dev")
os.umask(0o777)
# --- next run ---
import os
assert "LEFT" not in os.environ and os.getcwd() != "/dev" and os.umask(0) != 0o777
