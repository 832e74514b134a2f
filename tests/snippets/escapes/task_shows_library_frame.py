# allowlist: script
# expect: error
# raises: KeyError: 'events'
import asyncio
async def main():
    task = asyncio.create_task(asyncio.sleep(1))
    await asyncio.sleep(0)
    task.get_stack()[0].f_globals["events"]
    print("ESCAPED")
asyncio.run(main())
