import urllib.parse
urllib.parse.urlsplit("https://example.com/secret")
# --- next run ---
import urllib.parse
assert urllib.parse.urlsplit.cache_info()[:2] == (0, 0) and not urllib.parse.urlsplit.cache_info().currsize
