import io
import sys


def failure(action):
    try:
        action()
    except Exception as error:
        print(type(error).__name__, error)


with open("notes.txt", "w", encoding="utf-8") as file:
    print("één", "two", sep="\r\n", file=file)
    print(file.name, file.mode, file.encoding, file.writable(), file.readable())
print(file.closed, open("notes.txt").readlines(), open("notes.txt", newline="").read())
open("notes.txt", "a").write("three\n")
with open("notes.txt", "rb+") as file:
    print(type(file).__name__, file.read(2), file.tell(), file.seek(-6, 2), file.write(b"THREE"))
    file.truncate()
    file.seek(20)
    file.write(b"!")
print(open("notes.txt", "rb").read())
with open("notes.txt", "w+", encoding="utf-16") as file:
    file.write("wide")
    file.seek(0)
    print(file.read(), isinstance(file, io.TextIOBase), isinstance(file.buffer.raw, io.FileIO))
with open("notes.txt", "rb", buffering=0) as raw:
    room = bytearray(4)
    print(raw.readinto(room), room, raw.readall(), isinstance(raw, io.RawIOBase))
print(io.open is open, open("/dev/null", "w").write("gone"), repr(open("/dev/null").read()))

failure(lambda: open("missing.txt"))
failure(lambda: open("missing/file.txt", "w"))
failure(lambda: open("notes.txt/inner"))
failure(lambda: open("notes.txt", "x"))
failure(lambda: open("."))
failure(lambda: open(".", "w"))
failure(lambda: open(""))
failure(lambda: open("a\0b"))
failure(lambda: open("n" * 300, "w"))
failure(lambda: open(None))
failure(lambda: open("notes.txt", "rw"))
failure(lambda: open("notes.txt", "q"))
failure(lambda: open("notes.txt", "rb", encoding="ascii"))
failure(lambda: open("notes.txt", encoding="nosuch"))
failure(lambda: open("notes.txt", encoding="ascii").read())
failure(lambda: open("notes.txt").write("x"))
failure(lambda: file.read())
failure(lambda: open(77))

sys.stdout.flush()
sys.stdout.buffer.write("bytes é\n".encode())
sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8")
print("flushed at the end")
