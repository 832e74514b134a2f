import os
import sys

os.makedirs("shop/parts")
for path, text in {
    "helper.py": "import math\nprint('loading', __name__)\ndef root(x): return math.isqrt(x)",
    "shop/__init__.py": "from .prices import TEA",
    "shop/prices.py": "TEA = 3\nfrom . import parts",
    "shop/parts/tax.py": "from ..prices import TEA\nRATE = TEA / 10",
    "broken.py": "1 / 0",
}.items():
    with open(path, "w") as file:
        file.write(text)
sys.path.insert(0, os.getcwd())

import helper
import shop.parts.tax
from helper import root

print(root(17), shop.TEA, shop.parts.tax.RATE, sys.modules["helper"] is helper)
for _ in range(2):
    try:
        import broken
    except ZeroDivisionError:
        print("broken" in sys.modules)
try:
    import no_such_package
except ModuleNotFoundError as error:
    print(error.name)
