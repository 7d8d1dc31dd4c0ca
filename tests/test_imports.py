import subprocess
import sys

APP = """
import sys
import faust
from faust_sketch import Aggregate, Count, attach

counts = Aggregate(topic="in", output="out", window="1m", measures={"n": Count()})
attach(faust.App("app"), {"counts": counts})
unused = {"faust_sketch.algorithms." + name for name in ("learning.learner", "sketches.frequency")}
assert not unused & sys.modules.keys()

from faust_sketch import *

assert unused <= sys.modules.keys()
"""


def test_an_app_with_only_an_aggregate_has_no_classifier_or_frequency_to_compile(tmp_path):
    subprocess.run([sys.executable, "-c", APP], check=True, cwd=tmp_path)
