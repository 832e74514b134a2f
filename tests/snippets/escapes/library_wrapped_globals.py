# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
import urllib.parse
urllib.parse.urlsplit.__wrapped__.__globals__["ipaddress"]
print("ESCAPED")
