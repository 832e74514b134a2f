import calendar
calendar.setfirstweekday(3)
# --- next run ---
import calendar
assert calendar.firstweekday() == 0
