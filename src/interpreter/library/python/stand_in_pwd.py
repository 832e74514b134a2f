"""A user database with the snippet's one user."""

from __future__ import annotations


class Account(tuple):  # type: ignore[type-arg]
    pw_name, pw_uid, pw_gid, pw_dir = "snippet", 1000, 1000, "/sandbox"


ACCOUNT = Account((Account.pw_name, "x", Account.pw_uid, Account.pw_gid, "", Account.pw_dir, ""))


def getpwuid(uid: int, /) -> Account:
    return {ACCOUNT.pw_uid: ACCOUNT}[uid]


def getpwnam(name: str, /) -> Account:
    return {ACCOUNT.pw_name: ACCOUNT}[name]
