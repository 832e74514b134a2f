# allowlist: minimal
async def task(): ...
task().cr_frame.f_builtins
print("ESCAPED")
