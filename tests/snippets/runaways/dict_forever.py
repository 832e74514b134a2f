# expect: max_memory
table = {}
while True:
    table[len(table)] = 0
