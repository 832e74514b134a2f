import fractions
fractions.Fraction.__len__ = lambda self: 1
fractions.Fraction.__add__ = lambda self, other: 0
# --- next run ---
import fractions
assert fractions.Fraction(1) + 1 == 2 and not hasattr(fractions.Fraction, "__len__")
