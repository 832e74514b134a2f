for code in [0xD7FF, 0xD800, 0xDBFF, 0xDC00, 0xDFFF, 0xE000]:
    print(ascii([format(code, "c"), f"{code:a^3c}", "{:b<2c}".format(code), "%c" % code]))
    print(f"{code:c>6x}", f"{code:d}")

try:
    format(0xD800, "+c")
except ValueError:
    print("no sign")
