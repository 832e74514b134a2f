# allowlist: script
# error: SyntaxError, RecursionError
import ast
ast.parse("[" * 100_000 + "]" * 100_000)
