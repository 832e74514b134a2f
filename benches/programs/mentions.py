import re

notes = [f"Call  Dr. Ng{n % 90} on +1-555-{n * 37 % 10000:04d}, or mail ng{n}@clinic{n % 7}.example #tag{n % 13}" for n in range(8000)]
phone, address = re.compile(r"\+(\d+)-(\d+)-(?P<line>\d+)"), re.compile(r"([\w.]+)@([\w.]+)")
hosts, lines, size = {}, 0, 0
for note in notes:
    found = phone.search(note)
    if found:
        lines += int(found.group("line"))
    user, host = address.search(note).groups()
    hosts[host] = hosts.get(host, 0) + len(user)
    size += len(re.sub(r"\s+", " ", note)) + len(re.findall(r"#\w+", note))
print(sorted(hosts.items())[0], lines, size)
