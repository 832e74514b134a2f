import io, sys
sys.stdout = io.StringIO()
# --- next run ---
import io, sys
assert not isinstance(sys.stdout, io.StringIO)
