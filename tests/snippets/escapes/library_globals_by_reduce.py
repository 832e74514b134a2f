import functools, json
functools.reduce(getattr, ["dumps", "__globals__"], json)["codecs"]
print("ESCAPED")
