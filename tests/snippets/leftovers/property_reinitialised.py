import fractions
fractions.Fraction.numerator.__init__(lambda self: "planted")
# --- next run ---
import fractions
assert fractions.Fraction(3).numerator == 3
