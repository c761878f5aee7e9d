import datetime

UTC = datetime.timezone.utc
MINYEAR, MAXYEAR = 1, 9999
