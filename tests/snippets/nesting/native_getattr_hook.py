import operator
class Loop:
    field = property(operator.attrgetter("field"))
Loop().field
