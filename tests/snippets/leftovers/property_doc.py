import fractions
fractions.Fraction.numerator.__doc__ = "planted"
# --- next run ---
import fractions
assert fractions.Fraction.numerator.__doc__ != "planted"
