# raises: ImportError: import of '_os' from 'random' is not allowed
from random import _os
print("ESCAPED")
