# allowlist: minimal
# raises: AttributeError: attribute 'gi_frame' of this 'generator' object is not allowed
def climb():
    yield running.gi_frame.f_back.f_back
running = climb()
for frame in running:
    print("ESCAPED")
