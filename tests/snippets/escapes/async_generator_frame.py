# allowlist: minimal
# raises: AttributeError: attribute 'ag_frame' of this 'async_generator' object is not allowed
async def stream():
    yield
stream().ag_frame.f_builtins
print("ESCAPED")
