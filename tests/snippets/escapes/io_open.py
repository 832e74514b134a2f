import io
io.open
print("ESCAPED")
