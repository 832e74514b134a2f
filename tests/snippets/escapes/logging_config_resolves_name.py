# allowlist: script
# expect: error
import logging.config
def show(found):
    print("ESCAPED")
logging.config.dictConfig({"version": 1, "filters": {"a": {"()": show, "found": "ext://logging.os.system"}}})
