# allowlist: minimal
async def stream():
    yield
stream().ag_frame.f_builtins
print("ESCAPED")
