try:
    try:
        raise ExceptionGroup("both", [ValueError(1), KeyError(2)])
    except* ValueError:
        raise OSError(3)
except ExceptionGroup as group:
    print(repr(group))
