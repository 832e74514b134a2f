# ruff: noqa
def count_down(n):
    while n:
        n -= 1
        if n == 2:
            break
    else:
        n = -1
    return n


def weigh(items):
    total = 0
    for index, item in enumerate(items):
        total += index * item
    return total


text = ""
for number in range(3):
    text += str(count_down(number) + weigh([number]))
