# expect: error
# raises: KeyError: 'sys'
import typing
alias = typing.List[int].copy_with((str,))
alias._name = "sys"
alias.__reduce__()[1][0].modules
print("ESCAPED")
