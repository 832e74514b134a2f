import cmath, decimal, fractions, math, numbers, random, secrets, statistics

with decimal.localcontext(prec=5):
    print(decimal.Decimal(1) / 7, f"{decimal.Decimal('1234.5'):,.2f}")
print(decimal.Decimal("2.675").quantize(decimal.Decimal("0.01"), decimal.ROUND_HALF_UP))
print(fractions.Fraction("3/4") + 1, isinstance(fractions.Fraction(1), numbers.Rational), cmath.sqrt(-4))
print(statistics.stdev([1, 2, 4]), statistics.median([1, 3]), statistics.quantiles(range(9)))
print(math.factorial(20), math.comb(10**12, 2), math.perm(5), pow(3, -1, 7), round(1250, -2), 2**-1)
print(pow(-3, 1 << 9000, (1 << 9000) + 1) % 1000, 1 << 70, 0 << 10**12, 1 ** 10**12, [] * 10**12)
random.seed(7)
print(random.randint(1, 100), random.sample(range(10**12), 1), len(secrets.token_hex(4)))
print(len(range(10**12)), [len(r) for r in [range(10**12)] for _ in zip(r, "a")])
print(min(3, 1, 2), max([], default=0), max("ab", "c", key=len), min([(1, "b"), (1, "a")], key=lambda p: p[0]))
