"""The container's command: loads the rest of the runner from the first line of stdin."""

import sys
from types import ModuleType

PACKAGE = "_snipbox"
UNUSABLE_PYTHON = 86


def refuse(reason: str) -> None:
    print(reason, file=sys.stderr)
    sys.exit(UNUSABLE_PYTHON)


def main() -> None:
    if sys.hexversion < 0x03090000 or sys.implementation.name != "cpython":
        refuse("it has " + sys.implementation.name + " " + sys.version.split()[0])
    with open(0, "rb", closefd=False) as stdin:
        # The line is JSON, and with these two names it is Python too.
        bundle = eval(stdin.readline(), {"true": True, "false": False})
    sys.modules[PACKAGE] = ModuleType(PACKAGE)
    for name, source in bundle["modules"]:
        module = sys.modules[PACKAGE + "." + name] = ModuleType(PACKAGE + "." + name)
        module.__package__ = PACKAGE
        try:
            exec(compile(source, "<snipbox " + name + ">", "exec"), vars(module))
        except ImportError as error:
            refuse("its standard library is incomplete: " + str(error))
    module.main(bundle["setup"])


if __name__ == "__main__":
    main()
