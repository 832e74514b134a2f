# allowlist: script
# control: none
import zoneinfo
zoneinfo.ZoneInfo._strong_cache["left"] = 1
# --- next run ---
import zoneinfo
assert "left" not in zoneinfo.ZoneInfo._strong_cache
