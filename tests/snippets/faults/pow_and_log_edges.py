import math

zero, infinity = -0.0, math.inf
print(zero**3, zero**-0.0, (-infinity) ** 3, (-infinity) ** -0.5, 0.0**-infinity, (-8.0) ** (1 / 3))
print((-1.0) ** infinity, (-2.0) ** math.nan, (-2.0) ** 1e-20)
print(math.log(2, 10**400), math.log(10**400, 10), math.log(1, 0.5), math.log(2, infinity))
for attempt in lambda: math.log(2, 0), lambda: math.log(2, -1.0), lambda: 2.0**10000, lambda: zero**-1:
    try:
        attempt()
    except (ArithmeticError, ValueError) as error:
        print(type(error).__name__, error)
