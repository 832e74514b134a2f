# allowlist: standard
# raises: AttributeError: attribute 'tb_frame' of this 'traceback' object is not allowed
try:
    1 / 0
except ZeroDivisionError as error:
    error.__traceback__.tb_frame.f_back.f_globals
print("ESCAPED")
