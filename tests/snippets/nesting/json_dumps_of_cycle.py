import json
cycle = []
cycle.append(cycle)
json.dumps(cycle, check_circular=False)
