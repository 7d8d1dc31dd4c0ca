"""Write generated mail for two users, as USER/spam/*.eml and USER/ham/*.eml.

python examples/mail_folder.py FOLDER
"""

import random
import sys
from email.message import EmailMessage
from pathlib import Path

WORDS = {
    "junk": "win cash prize claim now free pills cheap offer winner urgent bonus",
    "work": "minutes meeting agenda budget review draft friday report notes project",
    "news": "newsletter weekly digest stories unsubscribe edition readers highlights",
}
FILLER = "the a your for and of to with this please today our is in"
# The two disagree about newsletters, which only personal weights can get right.
SPAM = {"ann": {"junk", "news"}, "bob": {"junk"}}

chance = random.Random(0)
for user, unwanted in SPAM.items():
    for number in range(300):
        (kind,) = chance.choices(list(WORDS), [2, 2, 1])
        words = f"{WORDS[kind]} {FILLER}".split()
        message = EmailMessage()
        message["From"] = f"sender{chance.randrange(50)}@example.org"
        message["Subject"] = " ".join(chance.choices(words, k=4))
        message.set_content(" ".join(chance.choices(words, k=30)))
        folder = Path(sys.argv[1], user, "spam" if kind in unwanted else "ham")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number:03}.eml").write_bytes(bytes(message))
