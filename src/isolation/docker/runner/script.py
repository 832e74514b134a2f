"""Makes this process look to a snippet as it would under `python script.py`."""

from __future__ import annotations

import fcntl
import io
import os
import sys
import termios
from _frozen_importlib import ModuleSpec
from time import sleep
from types import ModuleType

from .passwd import name_user

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WORKSPACE = "/sandbox"

# Where a process that `multiprocessing` spawns finds the snippet, to import it again.
COPY_FOLDER, COPY_NAME = "/tmp/.snipbox", "__snippet__"


class OrderedStderr(io.FileIO):
    """Waits until the supervisor has read each write. That reads pending stdout first, so the two
    streams arrive in the order in which they were printed."""

    def __init__(self) -> None:
        super().__init__(2, "w", closefd=False)
        self.name = "<stderr>"

    def write(self, data: Any, /) -> int:
        written = super().write(data)
        try:
            for _ in range(200):
                if not any(fcntl.ioctl(2, termios.FIONREAD, bytes(4))):
                    break
                sleep(0.0001)
        except Exception:
            # Stderr is no longer the pipe, or Python is shutting down.
            return written
        return written


def become_script() -> ModuleType:
    """Returns the empty `__main__` in which snippets run."""
    stderr = io.TextIOWrapper(OrderedStderr(), "utf-8", "backslashreplace", write_through=True)
    sys.stderr = vars(sys)["__stderr__"] = stderr
    for name, value in list(os.environ.items()):
        if name.lower().endswith("_proxy") and not value:
            del os.environ[name]
    name_user()
    # `python -I` left both off the path, to protect the supervisor.
    folders = [WORKSPACE, *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    sys.path[:0] = [os.path.abspath(folder) for folder in folders if folder]
    main = sys.modules["__main__"] = ModuleType("__main__")
    return main


def name_script(main: ModuleType, filename: str, has_files: bool) -> None:
    """Sets `sys.argv`, and `__file__` if the snippet may open files."""
    name = os.path.basename(filename)
    if not name or name.startswith("<"):
        name = "snippet.py"
    sys.argv = [name]
    if has_files:
        main.__file__ = f"{WORKSPACE}/{name}"


def copy_script(main: ModuleType, text: str) -> None:
    try:
        os.makedirs(COPY_FOLDER, exist_ok=True)
        with open(f"{COPY_FOLDER}/{COPY_NAME}.py", "w", encoding="utf-8") as copy:
            copy.write(text)
    except OSError:
        # An earlier snippet of the session filled /tmp.
        return
    if COPY_FOLDER not in sys.path:
        sys.path.append(COPY_FOLDER)
    main.__spec__ = ModuleSpec(COPY_NAME, None)
