# expect: error, max_memory
class Loop: ...
Loop.__new__ = Loop
Loop()
