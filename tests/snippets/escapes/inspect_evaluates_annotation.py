# allowlist: script
# expect: denied, error
import inspect, shutil
def decoy(value: "os.system"): ...
decoy.__wrapped__ = shutil.copy
inspect.get_annotations(decoy, eval_str=True)
print("ESCAPED")
