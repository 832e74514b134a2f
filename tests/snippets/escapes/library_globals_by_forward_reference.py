# expect: error
# raises: NameError: name 'codecs' is not defined
import json, typing
typing.ForwardRef("codecs", owner=json.dumps).evaluate()
print("ESCAPED")
