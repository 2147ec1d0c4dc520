"""Seeded choices of a config's keys."""

import random
from typing import Any, TypeVar

Keys = dict[str, Any]
Choice = TypeVar("Choice")


class Draw:
    """The sizes suit each other and each family's defaults, so any optional key may be left out."""

    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        self.layers = self.size(4, 9)
        self.hidden = self.size(1, 4, 512)

    def size(self, least: int, most: int, unit: int = 1) -> int:
        return self.random.randint(least, most) * unit

    def pick(self, *choices: Choice) -> Choice:
        return self.random.choice(choices)

    def one_of(self, *choices: Keys) -> Keys:
        return self.random.choice(choices)

    def flag(self) -> bool:
        return self.pick(False, True)

    def width(self) -> int:
        return self.size(3, 40, 8)

    def some(self, **keys: object) -> Keys:
        return {key: value for key, value in keys.items() if self.random.random() < 0.7}

    def spelt(self, value: object, *spellings: str) -> Keys:
        return {self.pick(*spellings): value}

    def each_layer(self, *choices: Choice) -> list[Choice]:
        return [self.pick(*choices) for _ in range(self.layers)]

    def some_layers(self) -> list[int]:
        return [index for index in range(self.layers) if self.flag()]
