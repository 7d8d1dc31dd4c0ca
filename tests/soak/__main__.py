"""The long fault run: `make soak`."""

import argparse
import json
from functools import partial

from tests.soak.run import soak

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--events", type=int, default=5_000_000)
    parser.add_argument("--faults", type=int, default=105)
    parser.add_argument("--rig", default="", choices=["", "no-offset-check"])
    report = soak(**vars(parser.parse_args()), say=partial(print, flush=True))
    print("Everything was counted once.", json.dumps(report, indent=2))
