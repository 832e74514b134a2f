# allowlist: script
import contextvars
contextvars.ContextVar("left").set(1)
# --- next run ---
import contextvars
assert not len(contextvars.copy_context())
