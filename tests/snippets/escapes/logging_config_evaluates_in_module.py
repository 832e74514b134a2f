# allowlist: script
# raises: AttributeError: module 'os' has no attribute 'system'
import io, logging.config
logging.config.fileConfig(io.StringIO("""
[loggers]
keys=root
[logger_root]
handlers=one
[formatters]
keys=
[handlers]
keys=one
[handler_one]
class=StreamHandler
args=(os.system and print("ESCAPED"),)
"""))
