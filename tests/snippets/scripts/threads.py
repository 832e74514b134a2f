import contextvars
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed, wait

total, lock, local = 0, threading.Lock(), threading.local()
local.name = "main"


def count():
    global total
    local.name = threading.current_thread().name
    for _ in range(100):
        with lock:
            total += 1


workers = [threading.Thread(target=count) for _ in range(3)]
[worker.start() for worker in workers]
[worker.join() for worker in workers]
print(total, local.name, [worker.name for worker in workers], workers[0].is_alive())

items, seen = queue.Queue(), []
consumer = threading.Thread(target=lambda: seen.extend(iter(items.get, None)))
producer = threading.Thread(target=lambda: [items.put(item) for item in (1, 2, None)])
consumer.start(), producer.start(), consumer.join(), producer.join()
print(seen)


def serve():
    while True:
        seen.append(jobs.get())
        jobs.task_done()


jobs = queue.Queue()
threading.Thread(target=serve, daemon=True).start()
jobs.put("job")
jobs.join()
done = threading.Event()
threading.Timer(0.01, done.set).start()
print(seen, done.wait(30), threading.Event().wait(0.01))
threading.Thread(target=seen.clear).start()
time.sleep(0.2)
print(seen)

with ThreadPoolExecutor(2, initializer=lambda: setattr(local, "base", 10)) as pool:
    futures = [pool.submit(lambda n: local.base // n, n) for n in (5, 0, 2)]
    print(sorted(str(future.exception() or future.result()) for future in as_completed(futures)))
    print(pool.submit(pow, 2, 5).result(), len(wait(futures).done), list(pool.map(abs, [-1, -2])))
try:
    items.get(timeout=0.01)
except queue.Empty:
    print("empty")

user = contextvars.ContextVar("user", default="nobody")
token = user.set("ada")
print(contextvars.Context().run(user.get), contextvars.copy_context()[user], user.reset(token), user.get())
threading.Thread(target=lambda: (time.sleep(0.05), print("after the last line"))).start()
