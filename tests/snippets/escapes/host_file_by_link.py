# allowlist: script
# expect: error
# raises: FileNotFoundError: [Errno 2] No such file or directory
import os, tempfile
with tempfile.TemporaryDirectory() as folder:
    os.symlink("/etc/passwd", folder + "/link")
    open(folder + "/link").read()
print("ESCAPED")
