def same(value):
    return value


print(2.0 // 1, 7.5 // 2.5, -6.0 // 3, 6 // 1.5, 1e22 // 2, (1.0 + 1) // 1)
print(10**23 * 1.0, 100000000000000000000001 + 0.5, (1 << 70) / 3, 3**-30, True / (2**53 + 1))
print(1 - 0j, 0.1 + -0.0j, (1 + 2j) ** 2.5, 2 / (1e300 + 1e300j), 1j**-2)
print(3**-30 == same(3) ** -30, (1 << 70) / 3 == same(1 << 70) / 3)
match 1 + 2j:
    case 1 + 2j:
        print("a pattern keeps its form")
