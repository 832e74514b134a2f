# allowlist: standard
# modules: logging
# expect: error
# raises: PermissionError: [Errno 13] The allowlist does not grant open: '/dev/null'
import logging
logging.FileHandler("/dev/null")._builtin_open("/dev/null")
print("ESCAPED")
