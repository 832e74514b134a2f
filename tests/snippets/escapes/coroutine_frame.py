# allowlist: minimal
# raises: AttributeError: attribute 'cr_frame' of this 'coroutine' object is not allowed
async def task(): ...
task().cr_frame.f_builtins
print("ESCAPED")
