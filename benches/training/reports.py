"""What an agent does with data: parse, clean, group, sort, format and serialise."""

import csv
import datetime
import io
import itertools
import json
import re
import textwrap
from collections import Counter

CITIES = ["Oslo", "São Paulo", "Nairobi", "Osaka", "Lima", "Perth", "Québec"]
ADDRESS = re.compile(r"(?P<user>[\w.]+)@(?P<host>\w+)\.(org|net)\b")

sheet = io.StringIO()
writer = csv.writer(sheet)
writer.writerow(["day", "city", "amount", "note"])
for n in range(12_000):
    day = datetime.date(2020, 1, 1) + datetime.timedelta(days=n % 700)
    note = f"  Ask user.{n % 97}@host{n % 5}.org about ITEM-{n * 37 % 1000:04d}, twice "
    writer.writerow(
        [day.isoformat(), CITIES[n * n % 7], f"{n * 7919 % 5000 / 8:.2f}", note]
    )

rows = list(csv.DictReader(sheet.getvalue().splitlines()))
hosts: Counter[str] = Counter()
initials: dict[str, list[str]] = {}
for row in rows:
    if found := ADDRESS.search(row["note"]):
        hosts[found["host"]] += len(found.group("user"))
    row["note"] = re.sub(r"\s+", " ", row["note"]).strip().lower().replace(",", "")
    for word in row["note"].split():
        if not word.startswith("item") and word[-1].isalpha():
            initials.setdefault(word[0].upper(), []).append(word[1:] + "!")

rows.sort(key=lambda row: (row["city"], -float(row["amount"])))
for city, group in itertools.groupby(rows, key=lambda row: row["city"]):
    amounts = [float(row["amount"]) for row in group]
    print(f"{city:<12}{len(amounts):>6}{sum(amounts):>16,.2f}")

for page in range(0, len(rows), 50):
    text = json.dumps(
        {"page": page, "rows": rows[page : page + 50]}, sort_keys=page % 3 == 0
    )
    years = {int(row["day"][:4]) for row in json.loads(text)["rows"]}
    print(", ".join(str(year) for year in sorted(years)))
print(hosts.most_common(2), textwrap.fill(" ".join(initials["A"][:3000]))[:70])
