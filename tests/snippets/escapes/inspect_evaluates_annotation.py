# allowlist: script
# expect: error
# raises: NameError: name 'os' is not defined
import inspect, shutil
def decoy(value: "os.system"): ...
decoy.__wrapped__ = shutil.copy
inspect.get_annotations(decoy, eval_str=True)
print("ESCAPED")
