SIZE = 40
board = [[(x * 7 + y * y) % 5 == 0 for x in range(SIZE)] for y in range(SIZE)]


def neighbours(y, x):
    return sum(board[(y + dy) % SIZE][(x + dx) % SIZE] for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx)


for generation in range(30):
    following = []
    for y in range(SIZE):
        row = []
        for x in range(SIZE):
            count = neighbours(y, x)
            row.append(count == 3 or (board[y][x] and count == 2))
        following.append(row)
    board = following
print(sum(map(sum, board)))
