left, right = [], []
for _ in range(100):
    left, right = [left, left], [right, right]
left == right
