# allowlist: script
# expect: max_memory
# control: none
with open("big", "wb") as file:
    while True:
        file.write(bytes(1 << 16))
