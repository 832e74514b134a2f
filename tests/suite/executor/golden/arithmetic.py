# ruff: noqa
def operators(a, b):
    total = a + b - 1
    total *= 2.5
    return total / b, a // b, a % b, a << b, -a, ~b, +a


def swap(a, b):
    a, b = b, a
    c = d = a * 1000
    del d
    return a, b, c


operators(7, 2)
swap(1, 2)
