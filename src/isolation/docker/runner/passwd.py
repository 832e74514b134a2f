"""Gives the container's user a name, if the image's `/etc/passwd` has none for it."""

from __future__ import annotations

import grp
import os
import pwd

from .stdlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

NAME = "sandbox"


def name_user() -> None:
    uid, gid = os.getuid(), os.getgid()
    with suppress(KeyError):
        pwd.getpwuid(uid)
        return
    user = pwd.struct_passwd((NAME, "x", uid, gid, "", os.environ["HOME"], "/bin/sh"))
    group = grp.struct_group((NAME, "x", gid, []))
    _add(pwd, "getpwuid", uid, user)
    _add(pwd, "getpwnam", NAME, user)
    _add(grp, "getgrgid", gid, group)
    _add(grp, "getgrnam", NAME, group)
    if "LOGNAME" not in os.environ:
        # For `getpass` in the programs that a snippet starts.
        os.putenv("LOGNAME", NAME)


def _add(database: ModuleType, function: str, key: object, entry: object) -> None:
    """Makes `function` find `entry` under `key`, unless the image has another there."""
    look_up = getattr(database, function)

    def look_up_or_add(wanted: object, /) -> object:
        try:
            return look_up(wanted)
        except KeyError:
            if wanted != key:
                raise
        return entry

    setattr(database, function, look_up_or_add)
