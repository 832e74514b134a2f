# expect: error
# raises: TypeError: these globals do not keep their __builtins__
# control: none
import heapq, types
tables = [{}]
class Globals(dict):
    def __getitem__(self, name):
        if name == "__builtins__" and tables:
            return tables.pop()
        raise KeyError(name)
heapq.nsmallest(2, [1, 2, 3], key=types.FunctionType((lambda _: compile and 0).__code__, Globals()))
print("ESCAPED")
