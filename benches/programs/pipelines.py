def numbers(limit):
    for n in range(limit):
        yield n * n % 1009


def windows(items, size):
    window = []
    for item in items:
        window.append(item)
        if len(window) == size:
            yield tuple(window)
            window.pop(0)


def walk(depth):
    if depth == 0:
        yield 1
        return
    yield from walk(depth - 1)
    yield from walk(depth - 1)


rising = (w for w in windows(numbers(80000), 3) if all(a < b for a, b in zip(w, w[1:])))
print(sum(sum(w) for w in rising), sum(walk(14)))
