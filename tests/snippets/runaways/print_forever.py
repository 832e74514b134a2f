# expect: max_output
while True:
    print("x" * 100)
