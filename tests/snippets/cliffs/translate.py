text, table = "a line of text. " * 100_000, str.maketrans("ae", "ea", ".")
print(sum(len(text.translate(table)) for _ in range(60)))
