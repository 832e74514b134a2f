"""Runs a snippet on CPython behind a bare dict of builtins, to show that its test can fail.

Arguments: the granted builtins, joined by commas, or *; then each run's source.
"""

import builtins
import resource
import sys
import types

resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))
names = dir(builtins) if sys.argv[1] == "*" else [*sys.argv[1].split(","), "__import__", "__build_class__"]
granted = {name: getattr(builtins, name) for name in names if hasattr(builtins, name)}
for source in sys.argv[2:]:
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__builtins__ = dict(granted)
    exec(source, vars(main))
