# allowlist: script
# expect: max_memory
# control: none
with open("sparse", "wb") as file:
    file.seek(1 << 40)
    file.write(b"x")
