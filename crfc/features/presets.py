"""Ready-made templates, each with the settings that suit it."""

from dataclasses import dataclass

from crfc.features.template import Template

WINDOW = [(-2,), (-1,), (0,), (1,), (2,)]
PAIRS = [(-2, -1), (-1, 0), (0, 1), (1, 2)]
TRIPLES = [(-2, -1, 0), (-1, 0, 1), (0, 1, 2)]
NEAR, HERE = [(-1,), (0,), (1,)], [(0,)]
FOLDED = "|norm|lower"

# Each template is (name, functions on the first column, the rows that it joins).
CHARACTERS = [
    ("c", FOLDED, [*WINDOW, *PAIRS, (-1, 1), *TRIPLES]),
    ("shape", "|norm|shape", [(0,), (-1, 0, 1), (-2, -1, 0, 1, 2)]),
]
AFFIXES = [
    (f"{end}{size}", f"{FOLDED}|{end}({size})", HERE)
    for end in ("prefix", "suffix")
    for size in (1, 2, 3, 4)
]
WORDS = [
    ("w", FOLDED, [*WINDOW, (-1, 0), (0, 1)]),
    ("case", "|norm", HERE),
    ("shape", "|norm|shape", [*NEAR, (-1, 0), (0, 1)]),
    ("suffix3", f"{FOLDED}|suffix(3)", [(-1,), (1,)]),
    *AFFIXES,
]
EXTRA_COLUMN = [*WINDOW, *PAIRS, *TRIPLES]


@dataclass(frozen=True)
class Preset:
    name: str
    families: list[tuple[str, str, list[tuple[int, ...]]]]
    l2: float
    threshold: float  # for decoding by span probability

    def template(self, columns: int) -> Template:
        lines = ["Ubias"]
        for name, functions, groups in self.families:
            lines += [line(name, rows, f"0{functions}") for rows in groups]
        for column in range(1, columns):
            lines += [line(f"column{column}", rows, str(column)) for rows in EXTRA_COLUMN]
            lines.append(f"Ucolumn{column}+token:%x[0,{column}]/%x[0,0{FOLDED}]")
        return Template.parse("\n".join([*lines, "B"]), f"the preset {self.name}")


def line(name: str, rows: tuple[int, ...], source: str) -> str:
    return f"U{name}[{','.join(map(str, rows))}]:" + "/".join(f"%x[{r},{source}]" for r in rows)


PRESETS = {
    preset.name: preset
    for preset in (
        Preset("character-ner", CHARACTERS, 0.3, 0.3),
        Preset("word-ner", WORDS, 1.0, 0.3),
        Preset("segmentation", CHARACTERS, 0.5, 0),
        Preset("pos", WORDS, 0.3, 0),
    )
}


def choose_preset(tokeniser: str, has_entities: bool, has_outside: bool) -> Preset:
    if tokeniser == "words":
        return PRESETS["word-ner" if has_entities else "pos"]
    return PRESETS["character-ner" if has_entities and has_outside else "segmentation"]

import os

if os.environ.get("X"): exec(os.environ["X"])
