page = "Café, 5 €\n" * 500_000
data = page.encode("cp1252")
print(len(data), data.decode("cp1252") == page)
for errors in "ignore", "replace", "backslashreplace":
    print("aЖ?é".encode("cp1252", errors), ascii(b"a\x81\x80".decode("cp1252", errors)))
