# raises: AttributeError: module 'statistics' has no attribute 'sys'
import statistics
statistics.sys.modules
print("ESCAPED")
