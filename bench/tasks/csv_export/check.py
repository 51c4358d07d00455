import csv
import io
import json
import subprocess
import sys
from pathlib import Path


def report(*options):
    return subprocess.check_output([sys.executable, "report.py", "sales.json", *options], text=True)


sales = [("tea", 2), ('nails, 2" long', 7), ("tea", 1)]
Path("sales.json").write_text(json.dumps([{"product": name, "count": count} for name, count in sales]))
rows = list(csv.reader(io.StringIO(report("--format", "csv"))))
assert rows == [["product", "sold"], ['nails, 2" long', "7"], ["tea", "3"]]
assert report().splitlines()[2] == "tea                      3"
