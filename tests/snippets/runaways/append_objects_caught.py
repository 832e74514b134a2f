# expect: max_memory
items = []
while True:
    try:
        items.append([0] * 20)
    except BaseException:
        pass
