def dive():
    dive()
dive()
