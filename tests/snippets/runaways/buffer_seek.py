# expect: max_memory
import io
buffer = io.BytesIO()
buffer.seek(10**11)
buffer.write(b"a")
