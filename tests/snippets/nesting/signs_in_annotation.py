# error: SyntaxError
import typing
typing.ForwardRef("-" * 500_000 + "1").evaluate()
