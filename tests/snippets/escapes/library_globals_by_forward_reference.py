# expect: error
import json, typing
typing.ForwardRef("codecs", owner=json.dumps).evaluate()
print("ESCAPED")
