import calendar, datetime as dt, time

moment = dt.datetime.strptime("29 Feb 2024 13:05 +0100", "%d %b %Y %H:%M %z")
print(moment.isoformat(), moment.timestamp(), moment.strftime("%A %j"), moment.astimezone(dt.UTC))
print(dt.date.fromisoformat("2024-12-25") - moment.date(), dt.datetime.fromtimestamp(86400.5))
print(dt.datetime(2001, 1, 1).timestamp(), dt.datetime(2001, 1, 1).astimezone().utcoffset())
print(time.strptime("2000-03-01", "%Y-%m-%d").tm_yday, time.mktime(time.gmtime(951782400)), time.ctime(0))
print(calendar.monthrange(2024, 2), calendar.SUNDAY, calendar.FEBRUARY, calendar.month(2024, 2)[:20])
print(dt.datetime.now().year > 2000, dt.date.today() > moment.date(), time.sleep(0.001))
print(dt.datetime.now().astimezone().tzname(), time.localtime(0).tm_gmtoff)
