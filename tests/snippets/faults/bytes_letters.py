print(b"\xe9".isalpha(), bytearray(b"a\xb2").isalnum(), b"a".isalpha())
