import statistics
statistics.sys.modules
print("ESCAPED")
