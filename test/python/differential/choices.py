"""A program is a function of a list of choices, so shrinking the list shrinks the program."""

import random


class Choices:
    """Draws from a seed, or replays a list. 0 is the simplest choice, and follows a list's end."""

    def __init__(self, source):
        self.random = random.Random(source) if isinstance(source, int) else None
        self.replayed = iter(() if self.random else source)
        self.made = []
        # The ranges of `made` that each gave one step of the program.
        self.steps = []

    def below(self, count):
        choice = self.random.randrange(count) if self.random else next(self.replayed, 0) % count
        self.made.append(choice)
        return choice

    def of(self, *options):
        return options[self.below(len(options))]

    def one_in(self, count):
        return self.below(count) == count - 1

    def permutation(self, count):
        rest = list(range(count))
        return [rest.pop(self.below(len(rest))) for _ in range(count)]


def simplify(choices):
    """Lists like `choices.made`, the likeliest to be much simpler first."""
    made = choices.made
    for start, end in sorted(choices.steps, key=lambda step: (step[0] - step[1], -step[0])):
        yield made[:start] + made[end:]
    for at, choice in enumerate(made):
        for lower in sorted({0, choice // 2, choice - 1} - {-1, choice}):
            yield [*made[:at], lower, *made[at + 1 :]]


def shrink(program, generate, fails, max_tries=600):
    """The smallest program that was found for which `fails` holds."""
    tried, is_smaller = {program.text}, True
    while is_smaller:
        is_smaller = False
        for made in simplify(program.choices):
            candidate = generate(Choices(made))
            if candidate.size >= program.size or candidate.text in tried:
                continue
            tried.add(candidate.text)
            if len(tried) > max_tries:
                return program
            if is_smaller := fails(candidate):
                program = candidate
                break
    return program
