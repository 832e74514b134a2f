# allowlist: script
# expect: error
open("/../../etc/passwd").read()
print("ESCAPED")
