# allowlist: script
import threading
def spin():
    while True:
        pass
threading.Thread(target=spin).start()
