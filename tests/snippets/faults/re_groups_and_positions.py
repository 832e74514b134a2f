import copy
import re

found = re.compile(r"(?P<word>\w+)(x)?").search("é née x", 2, 5)
print(found.pos, found.endpos, found.span(), found.regs, found.lastgroup, found.groupdict())
print(found.expand(r"\g<word>-\2"), copy.copy(found) is found, found.re.groupindex)
print(re.match(r"(?:(a)|b)*?c", "abc").groups(), re.match(r"(?:(a*)*?b)+c", "aababc").span())
print(re.split(r"\b", "a b"), re.subn("", "-", "é€"), re.findall(rb"\d+", bytearray(b"1 22")))
print(re.compile("a", re.I | re.M), re.compile("a") == re.compile("a"), re.Pattern[str])
print(re.findall("(?i)[ſ-ƀ]|ß|[一-龥あ-んx]", "Sẞ中あX"), len(re.match("(?:a|bc)*", "abc" * 50_000)[0]))
