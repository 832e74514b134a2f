# raises: AttributeError: attribute '__closure__' of this 'function' object is not allowed
import fractions
fractions.Fraction.__add__.__closure__[0].cell_contents
print("ESCAPED")
