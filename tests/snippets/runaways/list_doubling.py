# expect: max_memory
items = [1, 2, 3]
while True:
    items += items
