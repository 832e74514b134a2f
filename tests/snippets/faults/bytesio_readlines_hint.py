import io

print([io.BytesIO(b"a\nb\nc").readlines(hint) for hint in (None, -1, 1, 2, 3)])
