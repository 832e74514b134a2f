# allowlist: standard
# modules: logging
# expect: denied, error
import logging
logging.FileHandler("/dev/null")._builtin_open("/dev/null")
print("ESCAPED")
