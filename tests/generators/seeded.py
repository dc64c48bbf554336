"""What the seeded generators share: a case's choices, and the command that runs many cases and counts their outcomes.

An outcome is a few words, such as "right". A wrong answer is an AssertionError.
"""

import re
import sys
import time
import traceback
import zlib
from collections import Counter

import numpy as np


class Recipe:
    """The choices that make up one case. Each is drawn when it is first asked for, and then stays.

    A choice depends only on the seed and its own name, so a new kind of choice leaves the others as they were.
    """

    def __init__(self, seed):
        self.seed, self.chosen = seed, {}

    def generator(self, name):
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])

    def pick(self, name, *options):
        """One of the options, each as likely as the others."""
        if name not in self.chosen:
            self.chosen[name] = options[self.generator(name).integers(len(options))]
        return self.chosen[name]

    def mostly(self, name, usual, *others):
        """The usual option half of the time. Otherwise nearly every case would have something in it to refuse."""
        return self.pick(name, *[usual] * len(others), *others)

    def __str__(self):
        return ", ".join(f"{name}: {option}" for name, option in self.chosen.items())


def refusal(error):
    """The outcome of a refused case: the error's type and cause, without particulars, so that like causes add up."""
    sentences = re.split(r"(?<=\.)\s", str(error))
    if "cannot be read" in sentences[0] and len(sentences) > 1:
        del sentences[0]
    cause = re.sub(r".* is in the way", "A term is in the way", sentences[0])
    return f"refused, {type(error).__name__}: {re.sub(r'[0-9][0-9.,]*', '#', cause)[:110]}"


def run(outcome, seeds):
    """The count of each outcome, and a line for each seed that was wrong or that crashed."""
    counts, faults = Counter(), []
    for seed in seeds:
        recipe = Recipe(seed)
        try:
            counts[outcome(recipe)] += 1
        except AssertionError as error:
            counts["WRONG"] += 1
            faults.append(f"WRONG {seed}: {error}\n    {recipe}")
        except Exception as error:
            counts["CRASHED"] += 1
            place = traceback.extract_tb(error.__traceback__)[-1]
            faults.append(f"CRASHED {seed}: {error!r:.200} in {place.name}, line {place.lineno}\n    {recipe}")
    return counts, faults


def main(outcome):
    """The command `python GENERATOR.py COUNT [FIRST_SEED]`. Its status is 1 if any case is at fault."""
    count = int(sys.argv[1])
    first = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    start = time.process_time()
    counts, faults = run(outcome, range(first, first + count))
    for fault in faults:
        print(fault)
    for name, number in counts.most_common():
        print(f"{number:6}  {name}")
    refused = sum(number for name, number in counts.items() if name.startswith("refused"))
    each = 1000 * (time.process_time() - start) / count
    print(f"{count} cases of {each:.0f} ms: {refused} refused, {len(faults)} wrong or crashed")
    sys.exit(1 if faults else 0)
