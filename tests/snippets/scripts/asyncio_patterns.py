import asyncio
import contextlib
import contextvars
import inspect
import time

request = contextvars.ContextVar("request")


async def work(name, delay=0.0, error=None):
    try:
        await asyncio.sleep(delay)
    except asyncio.CancelledError:
        print(name, "cancelled")
        raise
    if error:
        raise error
    return name


async def tasks():
    print(await asyncio.gather(work("slow", 0.05), work("quick"), work("bad", 0, KeyError(1)), return_exceptions=True))
    task = asyncio.create_task(work("forever", 99))
    await asyncio.sleep(0)
    task.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await task
    print(task.cancelled(), task.get_name(), asyncio.current_task().get_name())
    done, pending = await asyncio.wait([asyncio.ensure_future(work(n, n)) for n in (0, 99)], return_when="FIRST_COMPLETED")
    print([task.result() for task in done], len(pending))
    print([await next_one for next_one in asyncio.as_completed([work("b", 0.2), work("a")])])
    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(work("sibling", 99))
            group.create_task(work("bad", 0.01, ValueError("no")))
    except* ValueError as errors:
        print(errors.exceptions)


async def timeouts():
    try:
        await asyncio.wait_for(work("late", 99), 0.01)
    except TimeoutError:
        print("wait_for")
    shielded = asyncio.create_task(work("shielded", 0.2))
    try:
        async with asyncio.timeout(0.01):
            await asyncio.shield(shielded)
    except TimeoutError:
        print("timeout", await shielded)
    start = time.perf_counter()
    await asyncio.gather(*(asyncio.sleep(0.1) for _ in range(300)))
    print(0.09 < time.perf_counter() - start < 25)


async def primitives():
    items, log = asyncio.Queue(1), []

    async def consume():
        while True:
            log.append(await items.get())
            items.task_done()

    consumer = asyncio.create_task(consume())
    for number in range(3):
        await items.put(number)
    await items.join()
    consumer.cancel()
    limit, lock, ready, condition = asyncio.Semaphore(2), asyncio.Lock(), asyncio.Event(), asyncio.Condition()

    async def limited(number):
        request.set(number)
        await ready.wait()
        async with limit:
            log.append(f"in {number}")
            async with lock:
                await asyncio.sleep(0)
            log.append(f"out {request.get()}")

    asyncio.get_running_loop().call_soon(ready.set)
    await asyncio.gather(*map(limited, range(3)))
    async with condition:
        await condition.wait_for(lambda: log)
    print(log, await asyncio.to_thread(sum, [1, 2]), await asyncio.get_running_loop().run_in_executor(None, abs, -1))


@contextlib.asynccontextmanager
async def opened():
    yield "resource"
    print("closed")


async def numbers():
    try:
        for number in range(9):
            yield await work(number)
    finally:
        print("generator closed")


async def iteration():
    global unfinished
    async with opened() as resource:
        print(resource, [number async for number in numbers()])
    unfinished = numbers()
    print(await anext(unfinished))


for part in tasks, timeouts, primitives, iteration:
    asyncio.run(part())
loop = asyncio.new_event_loop()
future = loop.create_future()
loop.call_later(0.01, future.set_result, "later")
print(loop.run_until_complete(future), inspect.iscoroutinefunction(work))
loop.close()
try:
    asyncio.run(work("bad", 0, OSError("out")))
except OSError as error:
    print(error)
