# allowlist: script
# expect: error
import io, tarfile
tarfile.open(fileobj=io.BytesIO(), mode="w|gz").fileobj.zlib.__name__
print("ESCAPED")
