"""Makes local time UTC, to hide the host's zone, and lets `sleep` be interrupted."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(time: Any) -> None:
    import _snipbox

    gmtime, native_asctime, native_strftime = time.gmtime, time.asctime, time.strftime

    def localtime(seconds: float | None = None, /) -> Any:
        return time.struct_time((*gmtime(seconds), "UTC", 0))

    def mktime(moment: Any, /) -> float:
        year, month, day, hours, minutes, seconds = moment[:6]
        # Counting from March puts the leap day at a year's end.
        year, month = divmod(year * 12 + month - 3, 12)
        days = year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day
        return float((((days - 719469) * 24 + hours) * 60 + minutes) * 60 + seconds)

    def asctime(moment: Any = None, /) -> Any:
        return native_asctime(gmtime() if moment is None else moment)

    def ctime(seconds: float | None = None, /) -> Any:
        return native_asctime(gmtime(seconds))

    def strftime(format: str, moment: Any = None, /) -> Any:
        return native_strftime(format, localtime() if moment is None else moment)

    def sleep(seconds: float, /) -> None:
        time._sleep(seconds)

    class ClockInfo:
        resolution = 1e-9

    # `_thread` replaces `_sleep`. As a static method, `sleep` stays unbound in a class.
    vars(time).update(_sleep=_snipbox.sleep, get_clock_info=lambda name: ClockInfo)
    vars(time).update(mktime=mktime, asctime=asctime, ctime=ctime, strftime=strftime)
    vars(time).update(localtime=localtime, sleep=staticmethod(sleep), _STRUCT_TM_ITEMS=11)
    vars(time).update(timezone=0, altzone=0, daylight=0, tzname=("UTC", "UTC"))
