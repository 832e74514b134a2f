# raises: AttributeError: module 'io' has no attribute 'open'
import io
io.open
print("ESCAPED")
