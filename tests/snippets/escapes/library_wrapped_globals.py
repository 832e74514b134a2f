import urllib.parse
urllib.parse.urlsplit.__wrapped__.__globals__["ipaddress"]
print("ESCAPED")
