import sys
sys.set_int_max_str_digits(0)
# --- next run ---
import sys
assert sys.get_int_max_str_digits() == 4300
