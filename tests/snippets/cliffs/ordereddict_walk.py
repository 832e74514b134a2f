from collections import OrderedDict

ledger = OrderedDict.fromkeys(range(100_000), 1)
print(sum(ledger), sum(ledger.values()), ledger == ledger.copy(), len(repr(ledger)))
