for specification in "12", "<+30", "*^ 30,", "#":
    print([format(number, specification) for number in (1e20 + 1j, 1e-7j, -1234.5 - 1e16j)])
