import io
from itertools import combinations_with_replacement

print("%.999999999s|%.*s" % ("abc", 10**9, "abc"), f"{0.5:.999999999g}", "{:.999999999}".format("abc"))
print(list(combinations_with_replacement("", 10**9)), len(("a" * 10**5).replace("a", "b" * 10**5, 0)))
for file in io.StringIO("ab"), io.BytesIO(b"ab"):
    print(file.truncate(2**40), file.seek(2**40), file.read(), file.write(file.read()), file.getvalue())
