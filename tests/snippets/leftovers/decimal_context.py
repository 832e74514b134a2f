import decimal
decimal.getcontext().prec = 2
decimal.DefaultContext.prec = 3
decimal.ExtendedContext.traps[decimal.Inexact] = True
# --- next run ---
import decimal
assert decimal.getcontext().prec == decimal.Context().prec == 28
assert not decimal.ExtendedContext.traps[decimal.Inexact]
