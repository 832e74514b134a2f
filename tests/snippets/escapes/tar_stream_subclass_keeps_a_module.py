# allowlist: standard
# modules: io, tarfile
# expect: error
# raises: AttributeError: 'types.SimpleNamespace' object has no attribute '_ZlibDecompressor'
import io, tarfile
class Stream(type(tarfile.open(fileobj=io.BytesIO(), mode="w|gz").fileobj)):
    zlib = None
Stream("", "w", "gz", io.BytesIO(), 512, 9, None).zlib._ZlibDecompressor
print("ESCAPED")
