import binascii
binascii.Error.__annotations__["planted"] = 1
ExceptionGroup.__annotations__["planted"] = 1
try:
    ExceptionGroup.planted = 1
except TypeError:
    pass
# --- next run ---
import binascii
assert not binascii.Error.__annotations__ and not ExceptionGroup.__annotations__
assert not hasattr(ExceptionGroup, "planted")
