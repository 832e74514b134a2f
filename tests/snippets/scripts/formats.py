import codecs
import collections
import configparser
import dataclasses
import datetime
import decimal
import email
import email.policy
import enum
import io
import mimetypes
import pathlib
import pickle
import re
import shlex
import xml.etree.ElementTree as ET
from email.message import EmailMessage
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import parseaddr, parsedate_to_datetime
from http import HTTPStatus
from xml.dom import minidom

DOCUMENT = """<?xml version="1.0"?><!DOCTYPE shop [<!ENTITY brand "Té">]>
<shop xmlns:p="urn:price"><!-- stock --><item id="1" p:cost="3">&brand; &amp; <![CDATA[<cake>]]></item><p:sale/></shop>"""
shop = ET.fromstring(DOCUMENT)
print([(node.tag, node.attrib, node.text) for node in shop], shop.find("item[@id='1']").get("id"))
ET.SubElement(shop, "new", a="<").text = "x"
ET.indent(shop)
ET.ElementTree(shop).write("shop.xml", encoding="latin-1", xml_declaration=True)
print(ET.tostring(ET.parse("shop.xml").getroot(), "unicode"), [event for event, _ in ET.iterparse("shop.xml")])
print(minidom.parseString('<a xmlns="urn:a" b="1"><c>text</c><!--n--><![CDATA[<]]></a>').toprettyxml(" "))
for broken in "<a><b></a>", "", "<a>", "plain", "<a/><b/>", "<a>&x;</a>", "<a b=1/>":
    try:
        ET.fromstring(broken)
    except ET.ParseError as error:
        print(str(error).split(":")[0], error.position[0])

config = configparser.ConfigParser()
config.read_string("[a]\nx = 1\ny = %(x)s0")
with open("a.ini", "w") as file:
    config.write(file)
print(config.read("a.ini"), config.getint("a", "y"))

message = EmailMessage()
message["Subject"], message["To"] = "Grüße", "Ada <ada@example.com>"
message.set_content("Hello")
message.add_attachment(b"\0\1", maintype="application", subtype="octet-stream", filename="a.bin")
parsed = email.message_from_bytes(message.as_bytes(), policy=email.policy.default)
print(parsed["subject"], [part.get_content_type() for part in parsed.walk()], parseaddr(parsed["to"]))
bundle = MIMEMultipart(boundary="b")
bundle.attach(MIMEText("é"))
print(bundle.as_string(), parsedate_to_datetime("Tue, 05 Mar 2024 14:07:09 +0100"))

print(codecs.encode("abc", "rot13"), codecs.decode(b"6869", "hex"), codecs.lookup("latin1").name)
print(codecs.getreader("utf-8")(io.BytesIO("é".encode())).read(), codecs.decode("a\\n", "unicode_escape"))
print(shlex.split("a 'b c'"), shlex.quote("it's"), mimetypes.guess_type("a.png"), HTTPStatus(404).phrase)


@dataclasses.dataclass
class Point:
    x: int


class Colour(enum.Enum):
    RED = 1


values = [Point(1), Colour.RED, {1}, b"\xff", 10**30, 1j, range(3), len, ValueError("x"), re.compile("a")]
values += [collections.Counter("aa"), collections.deque([1]), collections.defaultdict(list), collections.OrderedDict(a=1)]
values += [datetime.datetime(2024, 1, 2, tzinfo=datetime.UTC), decimal.Decimal("1.10"), pathlib.Path("a")]
for protocol in 0, 2, 5:
    print(pickle.loads(pickle.dumps(values, protocol)))
