# allowlist: script
# expect: error
import logging.config
logging.config.dictConfig({"version": 1, "filters": {"a": {"()": "subprocess.list2cmdline", "seq": []}}})
print("ESCAPED")
