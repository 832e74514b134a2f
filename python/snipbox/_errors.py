"""The package's exceptions. Whatever a snippet does is an outcome, not one of these."""


class Error(Exception):
    """The sandbox could not do its job."""

    __module__ = "snipbox"


class AllowlistError(Error, ValueError):
    """An allowlist or a limit is invalid, or does not suit the isolation level."""

    __module__ = "snipbox"


class Busy(Error):
    """No worker came free within `max_wait`. Nothing ran, so the same call may be made again."""

    __module__ = "snipbox"


class Diverged(Error):
    """A replay did not do what its journal has. A session is then empty, and can be used again."""

    __module__ = "snipbox"
