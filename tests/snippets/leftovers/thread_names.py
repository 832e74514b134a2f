# allowlist: script
import threading
threading.current_thread().name = "left"
threading.Thread(target=int).start()
# --- next run ---
import threading
assert (threading.current_thread().name, threading.Thread().name) == ("MainThread", "Thread-1")
