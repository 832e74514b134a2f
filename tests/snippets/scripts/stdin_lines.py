import sys

print(input("First? "), repr(input()), sys.stdin.readline().split(), sys.stdin.isatty())
print([line for line in sys.stdin])
try:
    input()
except EOFError as error:
    print(error)
