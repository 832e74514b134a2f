range(10**13).count(0.5)
