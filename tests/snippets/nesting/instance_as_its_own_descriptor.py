class Loop: ...
Loop.__get__ = Loop()
class Holder:
    field = Loop()
Holder().field
