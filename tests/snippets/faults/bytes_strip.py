from urllib.parse import quote

print(b"\xc2\xa0a\xc2\x85".strip(), b"\xd9\xa3".rstrip(b"c"), bytearray(b"\xffa\xff").lstrip(b"\xff"))
print(b"\xff\xfea".lstrip(b"\xff"), b"\x0b a\x0c".strip(), quote("٣"), quote("š"))
