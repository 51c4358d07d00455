import argparse
import json
from collections import Counter
from pathlib import Path

COLUMNS = ("product", "sold")


def totals(sales):
    sold = Counter()
    for sale in sales:
        sold[sale["product"]] += sale["count"]
    return sold.most_common()


def main():
    parser = argparse.ArgumentParser(description="Sum up sales by product.")
    parser.add_argument("file", type=Path)
    args = parser.parse_args()
    for product, sold in [COLUMNS, *totals(json.loads(args.file.read_text()))]:
        print(f"{product:<20}{sold:>6}")


if __name__ == "__main__":
    main()
