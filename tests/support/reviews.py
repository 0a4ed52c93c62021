"""Made-up reviews, whose verdict hangs on one word among others."""

import random

FILLERS = "the a this that room food staff view price stay was is very quite rather Größe 服务 ночь".split()  # noqa: SIM905
VERDICTS = {"liked": ["good", "Lovely!", "отлично", "很好"], "disliked": ["bad", "awful,", "ужасно", "糟糕"]}


def reviews(count, seed=0):
    """Rows, with the header."""
    rng, rows = random.Random(seed), [["nights", "review text", "hotel", "verdict"]]
    for number in range(count):
        verdict = rng.choice(list(VERDICTS))
        words = [*rng.choices(FILLERS, k=rng.randint(4, 14)), rng.choice(VERDICTS[verdict])]
        text = " ".join(rng.sample(words, len(words))) + rng.choice(["", ".", '\nP.S. it\'s "fine"'])
        rows.append([rng.randint(1, 9), "" if number % 40 == 7 else text, rng.choice("ABC"), verdict])
    return rows
