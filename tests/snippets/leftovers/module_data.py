import calendar, hashlib, html.entities, keyword, urllib.parse
calendar.month_abbr._months[1] = None
hashlib.algorithms_available.clear()
html.entities.html5["planted;"] = "x"
keyword.kwlist.append("planted")
# --- next run ---
import calendar, hashlib, html, keyword
assert calendar.month_abbr[1] == "Jan" and "md5" in hashlib.algorithms_available
assert html.unescape("&planted;") == "&planted;" and "planted" not in keyword.kwlist
