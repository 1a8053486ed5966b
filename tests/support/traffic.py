"""Conversations that grow, stream, are edited and come back, in a seeded order."""

import random

from tests.support.api import WORDS

_WORDS = [word for words in WORDS.values() for word in words]
SYSTEM = {"role": "system", "content": " ".join(_WORDS * 2)}


def live_traffic(seed, count, num_chats=3):
    """Each step is a list of conversations that are sent together."""
    generator = random.Random(seed)

    def words():
        return " ".join(generator.choices(_WORDS, k=generator.randint(1, 14)))

    def changed(chat):
        *earlier, last = chat
        at = generator.randrange(1, len(chat))
        changes = [
            [*chat, {"role": ("assistant", "user")[len(chat) % 2], "content": words()}],
            # Cut in the middle of a word, so that the last token changes as the text grows.
            [*earlier, last | {"content": f"{last['content']}{words()}"[:-2]}],
            [*chat[:at], chat[at] | {"content": words()}, *chat[at + 1 :]],
            chat[: at + 1],
            chat,
        ]
        return generator.choices(changes, weights=[8, 4, 1, 1, 1])[0]

    chats = [[SYSTEM, {"role": "user", "content": words()}] for _ in range(num_chats)]
    for _ in range(count):
        chosen = generator.choices(range(num_chats), k=generator.randint(1, 3))
        for at in chosen:
            chats[at] = changed(chats[at])
        yield [chats[at] for at in chosen]
