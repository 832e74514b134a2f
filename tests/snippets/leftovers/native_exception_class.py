# control: none
import binascii, struct, zlib
for error in binascii.Error, struct.error, zlib.error, ValueError:
    try:
        error.planted = 1
    except TypeError:
        pass
# --- next run ---
import binascii, struct, zlib
assert not any(hasattr(error, "planted") for error in (binascii.Error, struct.error, zlib.error, ValueError))
