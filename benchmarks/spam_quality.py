"""Measure the classifier on real and generated mail: python benchmarks/spam_quality.py DATA_FOLDER

The folder holds enron_spam.jsonl.gz, SMSSpamCollection.tsv and eml/. All runs are test-then-train
with default settings. The chart needs the `plot` extra.
"""

import argparse
import gzip
import json
from pathlib import Path

import numpy as np
import psutil
from matplotlib.figure import Figure
from spam_streams import MESSAGES, USERS, Filter, Row, crowd, quality, unlabelled

from faust_sketch.algorithms.jit import compile_kernels
from faust_sketch.operators.classifier.quality import Quality

MODELS = {
    "global": {},
    "with a bias per user": {"user": "user", "personalise": "bias"},
    "personalised": {"user": "user"},
}
BITS = range(16, 25)
REPORT_EVERY = 50  # messages


def show(name: str, result: Quality) -> None:
    print(
        f"  {name:<53} 1-AUC {1 - result.auc:6.3%}"
        f"  missed at 1% {result.missed_at_one_percent:6.2%}"
        f"  good flagged {result.false_positive_rate:5.2%}  spam caught {result.recall:6.2%}"
    )


def truth(rows: list[Row]) -> list[int]:
    return [row["label"] for row in rows]


def corpora(enron: list[Row], folder: Path) -> None:
    print("Every message labelled")
    for name, settings in MODELS.items():
        show(f"Enron-Spam, {name}", quality(Filter(**settings).feed(enron), truth(enron)))
    lines = (folder / "SMSSpamCollection.tsv").read_text("utf-8").removesuffix("\n").split("\n")
    sms = [
        {"id": number, "text": text, "label": int(label == "spam")}
        for number, (label, text) in enumerate(line.split("\t", 1) for line in lines)
    ]
    show("SMS", quality(Filter().feed(sms), truth(sms)))
    files = sorted(folder.glob("eml/*.eml"))
    mail = [{"id": file.name, "raw": file.read_bytes().decode("latin-1")} for file in files]
    print(f"  {len(Filter(text=[], email='raw').feed(mail))} of {len(files)} raw mails scored")


def sizes(enron: list[Row], chart: Path) -> None:
    print(f"Enron-Spam missed at 1% false positives, 2^{BITS[0]} to 2^{BITS[-1]} weights")
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, settings in MODELS.items():
        runs = (Filter(bits=bits, **settings).feed(enron) for bits in BITS)
        missed = [100 * quality(run, truth(enron)).missed_at_one_percent for run in runs]
        print(f"  {name:<22}", *(f"{share:.2f}%" for share in missed))
        axes.plot(BITS, missed, marker="o", label=name)
    axes.set_xticks(BITS, [f"$2^{{{bits}}}$" for bits in BITS])
    axes.set(xlabel="weights", ylabel="spam missed at 1% false positives (%)", ylim=(0, None))
    axes.set_title("Enron-Spam, test-then-train")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(chart, dpi=90)


def few_labels(enron: list[Row]) -> None:
    print("Enron-Spam's second half, starting untrained")
    half, hidden = len(enron) // 2, unlabelled(enron)
    for seed in range(5):
        told = np.random.default_rng(seed).random(len(enron)) < 0.05
        rows = [(enron if known else hidden)[row] for row, known in enumerate(told)]
        verdicts = Filter(user="user").feed(rows)
        show(f"5% labelled, seed {seed}", quality(verdicts[half:], truth(enron[half:])))
    for name, reportable, share, seed in (
        ("mistakes alone", {0, 1}, 1.0, 0),
        ("missed spam alone", {1}, 1.0, 0),
        *((f"30% of mistakes, seed {seed}", {0, 1}, 0.3, seed) for seed in range(5)),
        *((f"30% of missed spam, seed {seed}", {1}, 0.3, seed) for seed in range(5)),
        *((f"10% of missed spam, seed {seed}", {1}, 0.1, seed) for seed in range(5)),
    ):
        spam_filter, random, rounds = Filter(user="user"), np.random.default_rng(seed), []
        for first in range(0, len(enron), REPORT_EVERY):
            rounds.append(spam_filter.feed(hidden[first : first + REPORT_EVERY]))
            reports = [
                row
                for row, flagged in zip(enron[first:], rounds[-1][:, 1], strict=False)
                if row["label"] in reportable - {flagged} and random.random() < share
            ]
            spam_filter.feed(reports, "labels")
        show(name, quality(np.concatenate(rounds)[half:], truth(enron[half:])))


def hostile(enron: list[Row]) -> None:
    print("Trained on Enron-Spam's first half; the second half after one user's false labels")
    half = len(enron) // 2
    later = enron[half:]
    floods = {
        "none": [],
        "10,000 of these very messages, reversed": later[:10_000],
        "10,000 spams called good": [row for row in enron if row["label"]][-10_000:],
    }
    for name, rows in floods.items():
        spam_filter = Filter(user="user")
        spam_filter.feed(enron[:half], "labels")
        lies = [row | {"user": "hostile", "label": 1 - row["label"]} for row in rows]
        spam_filter.feed(lies, "labels")
        show(name, quality(spam_filter.feed(unlabelled(later)), truth(later)))


def padding(enron: list[Row]) -> None:
    print("Trained on Enron-Spam's first half; later spam caught behind padding")
    half = len(enron) // 2
    spam_filter = Filter(user="user")
    spam_filter.feed(enron[:half], "labels")
    spam = unlabelled([row for row in enron[half:] if row["label"]][:2000])
    good = [row["text"] for row in enron[half:] if not row["label"]]
    long = np.array([len(row["text"]) >= 1000 for row in spam])
    noise = np.random.default_rng(0).integers(1 << 24, size=3000)
    for name, pads in {
        "none": [""] * len(spam),
        "100,000 blanks": [" \u200b" * 50_000] * len(spam),
        "3,000 random words": [" ".join(map("{:x}".format, noise))] * len(spam),
        "1 good mail": good[: len(spam)],
        "20 good mails": [" ".join(good[row : row + 20]) for row in range(len(spam))],
    }.items():
        rows = [row | {"text": f"{pad} {row['text']}"} for row, pad in zip(spam, pads, strict=True)]
        caught = spam_filter.feed(rows)[:, 1]
        print(
            f"  {name:<20} under 1,000 characters {caught[~long].mean():.1%},"
            f" longer {caught[long].mean():.1%}"
        )


def many_users() -> None:
    print(f"{USERS:,} generated users, {MESSAGES:,} messages; the second half")
    filters = {name: Filter(**settings) for name, settings in MODELS.items()}
    verdicts = {name: np.ones((MESSAGES, 2)) for name in filters}
    spam, labels_ever = np.ones(MESSAGES, bool), np.ones(MESSAGES, bool)
    ranks = np.ones(MESSAGES, int)
    done, memory = 0, []
    for rows, *known in crowd():
        lot = slice(done, done := done + len(rows))
        spam[lot], ranks[lot], labels_ever[lot] = known
        for name, spam_filter in filters.items():
            verdicts[name][lot] = spam_filter.feed(rows)
        memory.append(psutil.Process().memory_info().rss / 1e6)
    late = np.arange(MESSAGES) >= MESSAGES // 2
    groups = {
        "labellers": labels_ever,
        "labellers among the busiest 100": labels_ever & (ranks < 100),
        "never label": ~labels_ever,
    }
    for group, members in groups.items():
        for name in filters:
            chosen = late & members
            show(f"{group}, {name}", quality(verdicts[name][chosen], spam[chosen]))
    print(f"  memory {memory[len(memory) // 10]:.0f} MB after a tenth, {memory[-1]:.0f} MB at last")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    chart = Path(__file__).parents[1] / "docs" / "personalisation.png"
    parser.add_argument("--chart", type=Path, default=chart)
    arguments = parser.parse_args()
    with gzip.open(arguments.folder / "enron_spam.jsonl.gz") as lines:
        enron = list(map(json.loads, lines))
    compile_kernels()
    corpora(enron, arguments.folder)
    sizes(enron, arguments.chart)
    few_labels(enron)
    hostile(enron)
    padding(enron)
    many_users()


if __name__ == "__main__":
    main()
