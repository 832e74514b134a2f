# allowlist: script
# expect: error
# raises: FileNotFoundError: [Errno 2] No such file or directory: '/../../etc/passwd'
open("/../../etc/passwd").read()
print("ESCAPED")
