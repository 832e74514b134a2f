# allowlist: script
import mimetypes, shutil, sys, xml.etree.ElementTree as ET
mimetypes.add_type("left/behind", ".left")
ET.register_namespace("left", "urn:left")
shutil.register_archive_format("left", print)
sys.argv.append("left")
sys.path.append("left")
# --- next run ---
import mimetypes, shutil, sys, xml.etree.ElementTree as ET
assert mimetypes.guess_type("a.left")[0] is None
assert b"left:a" not in ET.tostring(ET.Element("{urn:left}a"))
assert "left" not in [*dict(shutil.get_archive_formats()), *sys.argv, *sys.path]
