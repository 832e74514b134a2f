# expect: max_memory
import io
file = io.StringIO()
file.seek(10**10)
file.write("a")
