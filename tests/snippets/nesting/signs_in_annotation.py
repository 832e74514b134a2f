# error: SyntaxError
import typing
typing.ForwardRef("-" * 5_000_000 + "1").evaluate()
