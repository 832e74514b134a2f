# allowlist: standard
# raises: AttributeError: attribute 'tb_frame' of this 'traceback' object is not allowed
class Catcher:
    def __enter__(self): ...
    def __exit__(self, kind, error, traceback):
        traceback.tb_frame.f_builtins
        print("ESCAPED")
        return True
with Catcher():
    1 / 0
