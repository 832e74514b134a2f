import copy

error = ValueError("bad row")
error.add_note("in line 3")
print(copy.copy(error).__notes__, copy.deepcopy(error).__notes__)
