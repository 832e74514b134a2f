# expect: max_memory
items = []
while True:
    items.append(0)
