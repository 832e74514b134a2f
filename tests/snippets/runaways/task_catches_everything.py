# allowlist: script
import asyncio
async def stubborn():
    while True:
        try:
            await asyncio.sleep(0)
        except BaseException:
            pass
async def main():
    await asyncio.gather(stubborn(), stubborn())
asyncio.run(main())
