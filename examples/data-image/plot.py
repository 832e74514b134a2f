"""Reads sales.csv from the workspace, and draws sales.png there."""

import numpy as np
import pandas as pd

sales = pd.read_csv("sales.csv")
sales.plot(x="month", y="total").figure.savefig("sales.png")
print(np.mean(sales["total"]))
