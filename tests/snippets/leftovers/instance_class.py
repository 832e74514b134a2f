import decimal
class Planted(decimal.Context): ...
object.__setattr__(decimal.BasicContext, "__class__", Planted)
# --- next run ---
import decimal
assert type(decimal.BasicContext) is decimal.Context
