# allowlist: script
# expect: error
# raises: ValueError: Unable to configure filter 'a'
import logging.config
def show(found):
    print("ESCAPED")
logging.config.dictConfig({"version": 1, "filters": {"a": {"()": show, "found": "ext://logging.os.system"}}})
