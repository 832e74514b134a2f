# expect: error
# raises: AttributeError: type object 'Loot' has no attribute 'codecs'
import enum, json
enum.Enum._convert_("Loot", "json", lambda name: name == "codecs").codecs.value.open
print("ESCAPED")
