import json


def employee(n):
    return {
        "name": f"person {n}",
        "age": 20 + n % 45,
        "salary": 1000 + n * 17 % 4001 / 4,
        "manager": None if n % 10 == 0 else n // 10 * 10,
        "skills": {"level": n % 5, "remote": n % 3 == 0, "languages": ["en", "fr", "de"][: n % 4]},
    }


teams = [{"team": t, "members": [employee(t * 25 + n) for n in range(25)]} for t in range(200)]
lines = [json.dumps(team) for team in teams]
payroll = 0
for line in lines:
    for member in json.loads(line)["members"]:
        if member["skills"]["remote"]:
            payroll += member["salary"]
print(payroll, len(json.dumps(teams[:40], indent=2, sort_keys=True)))
