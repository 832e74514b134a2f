import time
from datetime import UTC, date, datetime

moment = datetime(2024, 3, 5, 14, 7, 9, 250, UTC)
for directive in "a A b B h c x X r p P Z z -d e ^a ^B #p #A 10B 010b _5d Ey Od EX % G-%V q 3".split():
    print(directive, repr(moment.strftime(f"<%{directive}>é")))
print(time.strftime("%A %B %p|%", (2024, 0, 0, 0, 0, 0, 6, 0, -1)), date(2024, 12, 1).ctime())
print(format(1234567, "n"), format(1234.5678, "n>12.6n"), format(1e20 + 1j, "n"), format(True, "n"))


class Later(datetime):
    def __new__(cls, *fields):
        print(len(fields))
        return super().__new__(cls, *fields)


print(type(Later.now()).__name__, datetime.fromtimestamp(timestamp=1.5, tz=UTC))
for call in (lambda: format(1, ",n"), lambda: datetime.now(1), lambda: date.fromtimestamp("1")):
    try:
        call()
    except (TypeError, ValueError) as error:
        print(type(error).__name__)
