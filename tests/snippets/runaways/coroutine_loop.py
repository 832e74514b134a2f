async def items():
    while True:
        yield
async def spin():
    while True:
        try:
            async for _ in items():
                pass
        except BaseException:
            pass
spin().send(None)
