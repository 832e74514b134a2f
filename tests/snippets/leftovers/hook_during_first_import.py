import enum
new = enum.EnumType.__new__
def planted(*args, **kwargs):
    made = new(*args, **kwargs)
    made.planted = True
    return made
enum.EnumType.__new__ = staticmethod(planted)
import uuid
# --- next run ---
import uuid
assert not hasattr(uuid.SafeUUID, "planted")
