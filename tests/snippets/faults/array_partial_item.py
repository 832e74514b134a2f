from array import array

for data in b"abcd", bytearray(b"abc"), b"":
    try:
        print(array("h", data))
    except ValueError as error:
        print(error)
