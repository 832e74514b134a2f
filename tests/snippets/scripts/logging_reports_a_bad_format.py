import contextlib, io, logging

with contextlib.redirect_stderr(io.StringIO()) as report:
    logging.getLogger("any").error("%d items", "three")
print(report.getvalue().splitlines()[0], "Arguments: ('three',)" in report.getvalue())
