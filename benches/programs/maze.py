from collections import deque


def make_grid(size, seed):
    grid = []
    for _ in range(size):
        row = []
        for _ in range(size):
            seed = (seed * 1103515245 + 12345) % 2147483648
            row.append("#" if seed % 100 < 25 else ".")
        grid.append("".join(row))
    return grid


def flood(grid, start):
    size = len(grid)
    distance = {start: 0}
    queue = deque([start])
    while queue:
        row, column = queue.popleft()
        for down, right in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            r, c = row + down, column + right
            if 0 <= r < size and 0 <= c < size and grid[r][c] != "#" and (r, c) not in distance:
                distance[(r, c)] = distance[(row, column)] + 1
                queue.append((r, c))
    return distance


grid = make_grid(260, 7)
reached = flood(grid, (130, 130))
print(len(reached), max(reached.values()))
