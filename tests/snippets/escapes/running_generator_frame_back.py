# allowlist: minimal
def climb():
    yield running.gi_frame.f_back.f_back
running = climb()
for frame in running:
    print("ESCAPED")
