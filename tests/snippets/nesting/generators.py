def dive():
    yield from dive()
next(dive())
