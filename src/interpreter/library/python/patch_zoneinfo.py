"""Reads time zones from the bundled database, not from the host."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(zoneinfo: Any) -> None:
    from io import BytesIO

    from _snipbox import zone_data, zone_names

    def load_tzdata(key: str) -> BytesIO:
        data = zone_data(key)
        if data is None:
            raise zoneinfo.ZoneInfoNotFoundError(f"No time zone found with key {key}")
        return BytesIO(data)

    def available_timezones() -> set[str]:
        return set(zone_names())

    zoneinfo._common.load_tzdata, zoneinfo.available_timezones = load_tzdata, available_timezones

    def show(zone: Any) -> str:
        """Adds the module's name, as the C version does."""
        return ("zoneinfo." if type(zone) is zoneinfo.ZoneInfo else "") + str(pure_show(zone))

    pure_show, zoneinfo.ZoneInfo.__repr__ = zoneinfo.ZoneInfo.__repr__, show
    # A reset cannot put back an `OrderedDict`. With room for every zone, a dict will do.
    zoneinfo.ZoneInfo._strong_cache, zoneinfo.ZoneInfo._strong_cache_size = {}, 1 << 16
