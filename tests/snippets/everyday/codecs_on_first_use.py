# allowlist: minimal
# allow: LookupError, UnicodeError, ascii
text = "née €"
for name in ["UTF 8", "utf-8-sig", "u16", "windows-1252", "iso8859_15", "cp858", "utf-7", "gb18030"]:
    print(name, text.encode(name), text.encode(name).decode(name) == text)

for handler in ["ignore", "replace", "namereplace", "xmlcharrefreplace", "backslashreplace"]:
    print(text.encode("ascii", handler), text.encode("koi8-r", handler))
print(ascii(b"\xff".decode("utf-8", "surrogateescape")), str(b"\xe9", "latin 1"))

for name in ["no-such-codec", "hex", "cp437"]:
    try:
        text.encode(name)
    except LookupError:
        print(name, "is no text encoding")
    except UnicodeError as error:
        print(name, "stops at", error.start)
