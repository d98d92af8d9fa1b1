"""Writes the made-up orders and targets in data/."""

import random
from datetime import date, timedelta
from pathlib import Path

DATA = Path(__file__).parent / "data"
PRICES = {"Chair": 149.5, "Desk": 420.0, "Lamp": 39.9, "Shelf": 185.0}
# Each region's share of the orders in January, and in December.
SHARES = {"North": (5, 5), "South": (6, 2), "West": (1, 8)}
TARGETS = {"North": 140_000, "South": 150_000, "West": 110_000}
ORDERS = 600


def main() -> None:
    rng = random.Random(1)
    lines = ["order_id,date,region,product,units,unit_price"]
    for number in range(ORDERS):
        passed = number / ORDERS
        day = date(2025, 1, 1) + timedelta(days=int(passed * 365))
        weights = [start + (end - start) * passed for start, end in SHARES.values()]
        region = rng.choices(list(SHARES), weights)[0]
        product, price = rng.choice(list(PRICES.items()))
        lines.append(f"{1001 + number},{day},{region},{product},{rng.randint(1, 6)},{price:.2f}")
    (DATA / "orders.csv").write_text("\n".join(lines) + "\n")
    targets = [f"{region},{target}\n" for region, target in TARGETS.items()]
    (DATA / "targets.csv").write_text("region,target\n" + "".join(targets))


if __name__ == "__main__":
    main()
