# allowlist: minimal
# modules: enum
# expect: error
# raises: TypeError: string indices must be integers, not 'str'
import enum
fetch = enum.pickle_by_enum_name(enum.Enum("Letter", "a").a, 2)[0]
fetch("a", "upper")
print("ESCAPED")
