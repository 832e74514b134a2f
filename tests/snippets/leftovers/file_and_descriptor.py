# allowlist: script
import os
os.write(os.open("/tmp/snipbox-left-behind", os.O_CREAT | os.O_WRONLY), b"left")
# --- next run ---
import os
try:
    os.remove("/tmp/snipbox-left-behind")
except FileNotFoundError:
    assert os.open("/dev/null", os.O_RDONLY) == 3
else:
    raise AssertionError
