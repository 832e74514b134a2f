from decimal import ROUND_HALF_UP, Decimal

total, rate, cent = Decimal(0), Decimal("1.075"), Decimal("0.01")
for count in range(100_000):
    total += (Decimal("19.99") * count * rate / 3).quantize(cent, ROUND_HALF_UP)
print(f"{total:,.2f}")
