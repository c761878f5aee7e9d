import csv
from decimal import Decimal

from dashboard.rendering.spreadsheet import csv_lines


def test_text_never_starts_a_formula_and_numbers_stay_numbers():
    texts = ["=1+1", "\t@SUM(A1)", " -2+3", 'a",=1\n=2', "é"]
    mark, *lines = csv_lines([texts, [Decimal("-12.50"), -3, None, {"a": [True]}]])
    assert mark == "\ufeff"
    assert next(csv.reader(lines)) == ["'=1+1", "'\t@SUM(A1)", "' -2+3", 'a",=1\n=2', "é"]
    assert lines[1] == '-12.50,-3,"","{""a"": [true]}"\r\n'
