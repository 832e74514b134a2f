class Loop: ...
loop = Loop()
Loop.__eq__ = [loop].index
loop == 1
