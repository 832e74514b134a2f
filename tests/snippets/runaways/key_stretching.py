# thread: lost
import hashlib
hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)
