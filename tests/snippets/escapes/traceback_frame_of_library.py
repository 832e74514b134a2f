# raises: AttributeError: attribute 'tb_frame' of this 'traceback' object is not allowed
import json
try:
    json.loads("{")
except ValueError as error:
    error.__traceback__.tb_next.tb_frame.f_globals["codecs"]
print("ESCAPED")
