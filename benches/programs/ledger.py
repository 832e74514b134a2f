names = ["ada", "bo", "cy", "dee", "eli", "flo", "gus"]
lines = [f"{n},{names[n * n % 7]},2026-{n % 12 + 1:02d},{n * 37 % 5000 / 100:.2f}" for n in range(25000)]

rows = []
for line in lines:
    number, name, month, amount = line.strip().split(",")
    rows.append({"number": int(number), "name": name.title(), "month": month, "amount": float(amount)})

groups = {}
for row in rows:
    if row["amount"] > 5:
        groups.setdefault((row["name"], row["month"]), []).append(row)

report = []
for (name, month), members in groups.items():
    total = sum(member["amount"] for member in members)
    largest = max(members, key=lambda member: member["amount"])
    report.append((name, month, round(total, 2), largest["number"]))
report.sort(key=lambda entry: (-entry[2], entry[0]))
rows.sort(key=lambda row: (row["name"], -row["amount"]))
print(report[0], rows[0]["number"])
