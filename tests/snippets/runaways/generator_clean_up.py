def stubborn():
    try:
        yield
    finally:
        while True:
            pass
started = stubborn()
next(started)
del started
