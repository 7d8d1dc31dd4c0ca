"""Made-up web requests and mail."""

import math
from random import Random
from typing import Any

# Each site's share of the requests, and its usual latency in milliseconds.
SITES = {"shop": (5, 80), "docs": (3, 25), "blog": (2, 40)}
# Whether each mailbox's owner calls newsletters spam. One model has to please them all.
DISLIKES_NEWSLETTERS = {"design": False, "legal": True, "sales": False, "support": True}

_PAGES = ["/", "/search", "/pricing", "/login", "/news", "/help", "/about"]
_VISITORS = 20_000
_COMMON_WORDS = "the a your our this for with today please and from new about now you we here"
_WORDS = {
    "work": "meeting agenda draft review budget minutes deadline report attached schedule "
    "contract feedback slides quarter invoice notes plan team",
    "newsletter": "weekly digest issue stories highlights subscribe edition readers roundup "
    "trends tips community events featured articles podcast unsubscribe",
    "scam": "winner prize claim urgent lottery transfer million verify password pills "
    "cheap guaranteed bitcoin inheritance suspended bonus casino",
}
KINDS = tuple(_WORDS)

_VOCABULARY = {kind: words.split() for kind, words in _WORDS.items()}
_ANY_WORD = " ".join([*_WORDS.values(), *[_COMMON_WORDS] * 6]).split()


def request(random: Random, now: float) -> dict[str, Any]:
    """Make one request. A few pages get most of them, and latency swells once a minute."""
    tide = 1 + math.sin(now / 100 * math.tau) / 2  # lifts the first site, and lowers the last
    shares = [share * tide ** (1 - rank) for rank, (share, _) in enumerate(SITES.values())]
    (site,) = random.choices(list(SITES), shares)
    rank = int(random.paretovariate(0.8)) - 1
    usual_latency = SITES[site][1] * (1.5 + math.sin(now / 60 * math.tau) / 2)
    return {
        "time": int(now * 1000),
        "site": site,
        "page": _PAGES[rank] if rank < len(_PAGES) else f"/item/{rank}",
        "visitor": f"v{int(_VISITORS * random.random() ** 4)}",
        "latency_ms": round(usual_latency * random.lognormvariate(0, 0.6), 1),
    }


def mail(random: Random) -> tuple[dict[str, Any], str]:
    """Make one message, and the label that its reader would give it."""
    kind, mailbox = random.choice(KINDS), random.choice(list(DISLIKES_NEWSLETTERS))
    words = random.choices(_VOCABULARY[kind], k=12) + random.choices(_ANY_WORD, k=10)
    random.shuffle(words)
    id = f"{kind}-{random.getrandbits(48):012x}"
    is_spam = kind == "scam" or (kind == "newsletter" and DISLIKES_NEWSLETTERS[mailbox])
    return {"id": id, "mailbox": mailbox, "text": " ".join(words)}, "spam" if is_spam else "ham"


def kind_of(message_id: str) -> str:
    """Tell what a message was made as. The classifier never reads the id."""
    return message_id.partition("-")[0]
