# expect: max_memory
import array
array.array("d", [0]) * 10**10
