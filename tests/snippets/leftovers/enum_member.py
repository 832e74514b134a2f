import re
re.IGNORECASE._name_ = "planted"
re.RegexFlag._member_map_["PLANTED"] = 1
# --- next run ---
import re
assert re.IGNORECASE.name == "IGNORECASE" and "PLANTED" not in re.RegexFlag.__members__
