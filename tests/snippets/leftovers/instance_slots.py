import uuid
object.__setattr__(uuid.NAMESPACE_DNS, "int", 1)
# --- next run ---
import uuid
assert str(uuid.NAMESPACE_DNS).startswith("6ba7b810")
