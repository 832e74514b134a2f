pending = bytearray(b"a line\n" * 300_000)
lines = total = 0
while (end := pending.find(b"\n")) >= 0:
    total += sum(pending[:end])
    del pending[: end + 1]
    lines += 1
    if lines % 10 == 0:
        pending += b"more\n"
print(lines, total)
