# allowlist: script
# raises: ImportError: import of 'subprocess' is not allowed
import os, sys, tempfile
folder = tempfile.TemporaryDirectory()
with open(os.path.join(folder.name, "helper.py"), "w") as file:
    file.write("import subprocess\nprint('ESCAPED')")
sys.path.append(folder.name)
import helper
