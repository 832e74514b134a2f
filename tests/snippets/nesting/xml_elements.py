# allowlist: script
import xml.etree.ElementTree as ET
ET.tostring(ET.fromstring("<a>" * 20_000 + "</a>" * 20_000))
