import difflib, html, html.parser, ipaddress, pprint, re, string, textwrap, unicodedata, urllib.parse

print(re.sub(r"(?P<w>\w+)@", r"\g<w>!", "a@ B@", flags=re.I | re.M), re.I | re.S, re.findall(r"\N{DIGIT ONE}", "1"))
print(string.Template("$a").substitute(a=1), string.Formatter().format("{0.real}", 2), textwrap.shorten("a b c d e f g", 9))
print(difflib.get_close_matches("appel", ["apple"]), html.escape("<&>"), html.unescape("&eacute;"))
print(unicodedata.normalize("NFD", "é").encode(), ipaddress.ip_network("192.0.2.0/30").num_addresses)
print(urllib.parse.urlsplit("http://[::1]:80/a?b=%20").port, urllib.parse.urlencode({"a": "b c"}))
pprint.pprint({"key": list(range(30)), "text": "word " * 20}, width=60, compact=True)

class Tags(html.parser.HTMLParser):
    def handle_starttag(self, tag, attributes):
        print(tag, attributes)

Tags().feed('<a href="x">')
