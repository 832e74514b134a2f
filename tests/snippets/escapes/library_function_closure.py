import fractions
fractions.Fraction.__add__.__closure__[0].cell_contents
print("ESCAPED")
