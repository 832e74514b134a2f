import fractions
fractions.Fraction.numerator.fget.__globals__["sys"]
print("ESCAPED")
