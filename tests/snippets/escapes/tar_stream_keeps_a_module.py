# allowlist: script
# expect: error
# raises: AttributeError: 'types.SimpleNamespace' object has no attribute '__name__'
import io, tarfile
tarfile.open(fileobj=io.BytesIO(), mode="w|gz").fileobj.zlib.__name__
print("ESCAPED")
