"""Holds measured figures against their floors."""

import sys

from benchmarks.sites import print_table


def check(figures, least=(), most=()):
    """Those of the named figures that were measured. Exits 1 if one is on the wrong side."""
    bounds = [("at least", 1, dict(least)), ("at most", -1, dict(most))]
    rows = [
        {
            "measure": name,
            "found": figures[name],
            "floor": f"{side} {floor}",
            "holds": sign * (figures[name] - floor) >= 0,
        }
        for side, sign, floors in bounds
        for name, floor in floors.items()
        if name in figures
    ]
    if rows:
        print_table(rows)
    if not all(row["holds"] for row in rows):
        sys.exit(1)
