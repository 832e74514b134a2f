import datetime as dt
import decimal
import zoneinfo


class Day(dt.date):
    pass


class Zone(dt.tzinfo):
    def __repr__(self):
        return "Zone()"


class date:
    def __repr__(self):
        return "datetime.date(2024, 1, 2)"


# `given` has every type and kind of zone. `echo` returns its argument, and `note` returns None.
answered = echo(given)
note([Day(2024, 1, 2), dt.time(1, tzinfo=Zone()), date(), {decimal.Decimal("1.5"): [{dt.date.max}]}])
note([dt.time(1, tzinfo=dt.timezone(dt.timedelta(hours=1), "a\\b'\"\n, fold=1"))])
gap = dt.datetime(2024, 3, 31, 2, 30, tzinfo=zoneinfo.ZoneInfo("Europe/Oslo"))
note([gap, gap.replace(fold=1), gap.replace(year=1), gap.replace(year=9999), decimal.Decimal("sNaN7")])
with decimal.localcontext(capitals=0):
    note([decimal.Decimal("1E+30")])
first = ask(when=gap)
approved = ask(given, when=first)
approved, given, answered, first
