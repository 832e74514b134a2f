steps = range(5, -5, -2)
print(steps.index(1.0), steps.index(True), steps.index(-3 + 0j))
