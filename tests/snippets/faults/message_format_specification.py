import math

for attempt in (
    lambda: f"{1.5:.2ff}",
    lambda: format("a", "%d"),
    lambda: "{:xyz}".format(1j),
    lambda: f"{True:s}",
    lambda: f"{math.pi:d}",
):
    try:
        attempt()
    except Exception as error:
        print(type(error).__name__, error)
