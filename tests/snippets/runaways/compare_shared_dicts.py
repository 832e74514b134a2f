left, right = {}, {}
for _ in range(100):
    left, right = {1: left, 2: left}, {1: right, 2: right}
left == right
