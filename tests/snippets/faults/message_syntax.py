# allow: exec
for code in "x = “a”", "x = é – 1", "x = 1\xa0+ 2", "  x = 1", "x = 1 é":
    try:
        exec(code)
    except SyntaxError as error:
        print(error.msg)
