class Loop: ...
loop = Loop()
Loop.__len__ = type((lambda: 0).__get__(1))(len, loop)
len(loop)
