for template in "{0.}", "{a}}", "{}{", "{!x}}", "{0[":
    try:
        template.format()
    except (LookupError, ValueError) as error:
        print(type(error).__name__, error)
print("{0[a:b]} {0[1]} {1.real!r:>{2}} {{}} {x!a}".format({"a:b": 1, 1: 2}, 3, 4, x="é"))
