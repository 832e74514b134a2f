# allowlist: script
import asyncio
loop = asyncio.new_event_loop()
loop.left = True
asyncio.set_event_loop(loop)
loop.run_until_complete(asyncio.sleep(0))
# --- next run ---
import asyncio
try:
    assert not hasattr(asyncio.get_event_loop(), "left")
except RuntimeError:
    pass
async def name():
    return asyncio.current_task().get_name()
assert asyncio.run(name()) == "Task-1"
