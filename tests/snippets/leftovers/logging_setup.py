# allowlist: script
import logging
logging.basicConfig(level=logging.DEBUG)
logging.getLogger("left").setLevel(3)
logging.addLevelName(5, "LEFT")
# --- next run ---
import logging
assert (logging.root.handlers, logging.root.level) == ([], logging.WARNING)
assert logging.getLogger("left").level == 0 and logging.getLevelName(5) != "LEFT"
