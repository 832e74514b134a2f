class Node:
    def __init__(self, key):
        self.key = key
        self.left = None
        self.right = None


def insert(node, key):
    if node is None:
        return Node(key)
    if key < node.key:
        node.left = insert(node.left, key)
    else:
        node.right = insert(node.right, key)
    return node


def height(node):
    return 0 if node is None else 1 + max(height(node.left), height(node.right))


class Vector:
    def __init__(self, x, y):
        self.x = x
        self.y = y

    def plus(self, other):
        return Vector(self.x + other.x, self.y + other.y)


root = None
for n in range(20000):
    root = insert(root, n * n * 31 % 100003)
position = Vector(0, 0)
for n in range(60000):
    position = position.plus(Vector(n % 3, 1))
print(height(root), position.x, position.y)
