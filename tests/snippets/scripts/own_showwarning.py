import warnings


def show(message, category, filename, lineno, file=None, line=None):
    print(f"{category.__name__} on line {lineno}: {message}")


usual = warnings.showwarning
warnings.showwarning = show
warnings.warn("careful")
with warnings.catch_warnings(record=True) as caught:
    warnings.warn("kept")
print(len(caught), warnings.showwarning is show, callable(usual))
