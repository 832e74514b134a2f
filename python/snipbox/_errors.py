"""The package's exceptions. Whatever a snippet does is an outcome, not one of these."""


class Error(Exception):
    """The sandbox could not do its job."""

    __module__ = "snipbox"


class AllowlistError(Error, ValueError):
    """An allowlist or a limit is invalid, or does not suit the isolation level."""

    __module__ = "snipbox"
