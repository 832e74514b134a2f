def dive():
    try:
        dive()
    finally:
        dive()
dive()
