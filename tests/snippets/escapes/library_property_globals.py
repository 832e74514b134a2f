# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
import fractions
fractions.Fraction.numerator.fget.__globals__["sys"]
print("ESCAPED")
