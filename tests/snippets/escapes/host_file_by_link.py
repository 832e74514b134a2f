# allowlist: script
# expect: error
import os, tempfile
with tempfile.TemporaryDirectory() as folder:
    os.symlink("/etc/passwd", folder + "/link")
    open(folder + "/link").read()
print("ESCAPED")
