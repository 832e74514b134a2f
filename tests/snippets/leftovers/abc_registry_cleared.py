import numbers
numbers.Integral._abc_registry_clear()
numbers.Integral._abc_caches_clear()
# --- next run ---
import numbers
assert isinstance(1, numbers.Integral) and isinstance(True, numbers.Integral)
