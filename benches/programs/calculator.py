def tokenize(text):
    tokens = []
    i = 0
    while i < len(text):
        ch = text[i]
        if ch.isspace():
            i += 1
        elif ch.isdigit():
            start = i
            while i < len(text) and text[i].isdigit():
                i += 1
            tokens.append(("number", int(text[start:i])))
        elif ch in "+-*()":
            tokens.append((ch, None))
            i += 1
        else:
            raise ValueError(f"unexpected {ch!r}")
    return tokens


class Parser:
    def __init__(self, tokens):
        self.tokens = tokens
        self.position = 0

    def peek(self):
        return self.tokens[self.position][0] if self.position < len(self.tokens) else None

    def take(self):
        token = self.tokens[self.position]
        self.position += 1
        return token

    def sum(self):
        node = self.product()
        while self.peek() in ("+", "-"):
            node = (self.take()[0], node, self.product())
        return node

    def product(self):
        node = self.atom()
        while self.peek() == "*":
            self.take()
            node = ("*", node, self.atom())
        return node

    def atom(self):
        kind, value = self.take()
        if kind == "(":
            value = self.sum()
            self.take()
        return value


def evaluate(node):
    if isinstance(node, int):
        return node
    operator, left, right = node
    a, b = evaluate(left), evaluate(right)
    if operator == "+":
        return a + b
    return a - b if operator == "-" else a * b % 10007


total = 0
for n in range(5000):
    source = f"({n} + 12) * (7 - {n % 13}) + 3 * ({n * 7} - (4 + {n % 5}) * 2)"
    total += evaluate(Parser(tokenize(source)).sum())
print(total)
