stems = "river stone quiet lantern amber field winter copper thread harbour".split()
pages = [
    " ".join(stems[(page * 3 + n * n) % 10] + ("", "s,", "ed.", "ing")[(page + n) % 4] for n in range(60)).capitalize()
    for page in range(1000)
]

index = {}
for number, page in enumerate(pages):
    for word in page.replace(",", "").split(" "):
        word = word.rstrip(".").lower()
        if word.endswith("ing") or word.find("er") > 2:
            word = word[:5]
        if word not in index:
            index[word] = set()
        index[word].add(number)

rows = []
for word in sorted(index, key=lambda word: (len(index[word]), word)):
    rows.append(word.ljust(12) + ", ".join(str(number) for number in sorted(index[word])))
print(len(rows), sum(row.count("7") for row in rows), rows[0][:30])
