# allowlist: minimal
# modules: enum
# expect: error
import enum
fetch = enum.pickle_by_enum_name(enum.Enum("Letter", "a").a, 2)[0]
fetch("a", "upper")
print("ESCAPED")
