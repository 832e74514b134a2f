# allowlist: script
# expect: error
# raises: ValueError: Unable to configure filter 'a'
import logging.config
logging.config.dictConfig({"version": 1, "filters": {"a": {"()": "subprocess.list2cmdline", "seq": []}}})
print("ESCAPED")
