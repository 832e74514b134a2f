def solve(size):
    columns, rising, falling = set(), set(), set()
    found = 0

    def place(row):
        nonlocal found
        if row == size:
            found += 1
            return
        for column in range(size):
            if column in columns or row + column in rising or row - column in falling:
                continue
            columns.add(column)
            rising.add(row + column)
            falling.add(row - column)
            place(row + 1)
            columns.remove(column)
            rising.remove(row + column)
            falling.remove(row - column)

    place(0)
    return found


print(solve(9), solve(9), solve(8))
