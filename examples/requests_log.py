"""Print three hours of generated web requests, with a disk stall in the second, as JSON Lines.

python examples/requests_log.py | faust-sketch replay examples/frequency.toml -
"""

import json
import random

START = 1_767_225_600  # 2026-01-01
STALL = range(5000, 5030)

chance = random.Random(0)
for second in range(3 * 3600):
    size = int(chance.lognormvariate(8, 1))
    request = {
        "id": f"r-{second}",
        "time": START + second,
        "site": chance.choice(["shop", "blog"]),
        "user": f"user-{chance.randrange(4000)}",
        "page": f"/{int(chance.paretovariate(0.5))}",
        "bytes": size,
        "credit": round(chance.uniform(-20, 25), 2),
        "cpu_ms": round(chance.gauss(20, 4) + size / 2000, 1),
        "disk_ms": round(chance.gauss(5, 1) + 60 * (second in STALL), 1),
        "queue_ms": round(chance.gauss(10, 2) + 50 * (second in STALL), 1),
    }
    print(json.dumps(request))
