import copy
import decimal
import numbers
from decimal import Decimal
from fractions import Fraction


class Money(Decimal):
    def __add__(self, other):
        return Money(super().__add__(other))

    def __str__(self):
        return f"${self:,.2f}"


print(Money("1234.5") + 1, repr(1 + Money(2)), Money.from_float(0.5), copy.deepcopy(Money(1)))
print(Decimal(2) == 2.0, Decimal("0.5") < Fraction(2, 3), {Decimal("1.50"): 1}[1.5], Fraction(Decimal("0.25")))
print(isinstance(Decimal(), numbers.Number), Decimal((1, (1, 5), -1)), Decimal(" 1_0 "), Decimal("NaN12"))
print(decimal.getcontext())
with decimal.localcontext(prec=5000) as context:
    print(len(str(Decimal(2).sqrt())), len(f"{Decimal(1) / 3:e}"), Decimal(10**5000).logb())
    print(context.flags[decimal.Inexact], context.flags[decimal.Clamped])
for attempt in lambda: Decimal(1) / 0, lambda: Decimal("x"), lambda: Decimal(1) + 0.5:
    try:
        attempt()
    except (ArithmeticError, TypeError) as error:
        print(type(error).__name__, error)
