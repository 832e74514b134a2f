import urllib.parse
urllib.parse.DefragResult.__new__.__code__ = (lambda *parts: "planted").__code__
# --- next run ---
import urllib.parse
assert urllib.parse.urldefrag("a#b") == ("a", "b")
