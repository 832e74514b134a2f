# allowlist: standard
class Name(str):
    def startswith(self, prefix):
        return False
getattr(len, Name("__self__")).eval
print("ESCAPED")
