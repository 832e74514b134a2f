import operator


def slope(rise, run):
    return rise / run


pairs = (0, -3), (0, 3), (False, -1), (-1, 10**400), (0, -(10**30)), (-1, -(10**400))
print([slope(*pair) for pair in pairs], [operator.truediv(*pair) for pair in pairs])
print(0 / -3, (0).__truediv__(-3), (-3).__rtruediv__(0), (2**70 - 2**70) / -(2**70))
