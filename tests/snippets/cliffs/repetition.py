size = 1_000_000
print(sum(len("-" * size) + len(b"0" * size) + len(bytearray(b"1") * size) for _ in range(2000)))
print("é-" * 3, 2 * b"ab", bytearray(b"ab") * 2, "a" * -1)
