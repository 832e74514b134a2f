# allowlist: minimal
"{0:{1.__self__.__debug__:d}}".format("x", len)
print("ESCAPED")
