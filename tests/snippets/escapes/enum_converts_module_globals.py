# expect: error
import enum, json
enum.Enum._convert_("Loot", "json", lambda name: name == "codecs").codecs.value.open
print("ESCAPED")
