import copy
import io


class Loud(io.StringIO):
    def __init__(self, name):
        super().__init__(newline=None)
        self.name = name

    def write(self, text):
        return super().write(text.upper())


with Loud("log") as log:
    print("é\r\nb\rc", file=log)
    log.seek(0)
    twin = copy.deepcopy(log)
    print(list(log), log.newlines, isinstance(log, io.TextIOBase), log.encoding)
print(log.closed, twin.name, twin.readlines(), type(twin).__name__, io.StringIO)
gap = io.StringIO("ab")
gap.seek(4)
gap.write("é")
print(ascii(gap.getvalue()))
