"""Ready-made templates, each with the settings that suit it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from crfc.features.spec import SPAN_THRESHOLD, ModelSpec
from crfc.features.template import Template

WINDOW = [(-2,), (-1,), (0,), (1,), (2,)]
PAIRS = [(-2, -1), (-1, 0), (0, 1), (1, 2)]
TRIPLES = [(-2, -1, 0), (-1, 0, 1), (0, 1, 2)]
TOLERANCE = 0.1  # held-out scores have settled by then, long before the objective does
FOLDED, SHAPE = "0|norm|lower", "0|norm|shape"


def family(name: str, source: str, groups: Sequence[tuple[int, ...]]) -> list[str]:
    """A template for each group of rows."""
    return [
        f"U{name}[{','.join(map(str, rows))}]:" + "/".join(f"%x[{row},{source}]" for row in rows)
        for rows in groups
    ]


def column_lines(name: str, column: int, with_token: bool) -> list[str]:
    lines = family(name, str(column), [*WINDOW, *PAIRS, *TRIPLES])
    return lines + [f"U{name}+token:%x[0,{column}]/%x[0,{FOLDED}]"] * with_token


CORE = family("char", FOLDED, [(0,), (-1, 0), (0, 1)])
CHARACTERS = [
    *CORE,
    *family("char", FOLDED, [(-2,), (-1,), (1,), (2,), *TRIPLES]),
    *family("shape", SHAPE, [(0,), (-1, 0, 1)]),
]
MORE_PAIRS = family("char", FOLDED, [(-2, -1), (1, 2), (-1, 1)])
WIDE_CORE = family("char", FOLDED, [(-1,), (0,), (1,), *PAIRS])
WORD = family("word", FOLDED, [(0,)])
WORDS = [
    *family("word", FOLDED, [*WINDOW, (-1, 0), (0, 1)]),
    *family("shape", SHAPE, [(-1,), (0,), (1,), (-1, 0), (0, 1)]),
    *family("suffix", f"{FOLDED}|suffix(3)", [(-1,), (1,)]),
    *(f"U{end}{n}:%x[0,{FOLDED}|{end}({n})]" for end in ("prefix", "suffix") for n in (1, 2, 3, 4)),
    "Ucased:%x[0,0|norm]",
]
MORE_PHRASES = family("word", FOLDED, [(-2, -1), (1, 2), (-1, 1), *TRIPLES])
MORE_CONTEXT = [
    *family("word", FOLDED, [(-3,), (3,), (-2, 0), (0, 2)]),
    *(f"Ushape+word[{row}]:%x[0,{SHAPE}]/%x[{row},{FOLDED}]" for row in (-1, 1)),
    f"Usuffix5:%x[0,{FOLDED}|suffix(5)]",
]


# Chosen on dev data, for the least calibration error of entities.
TEMPERATURES = frozendict(
    {"character-ner": 1.4, "word-ner": 1.45, "nested-character-ner": 1.15, "nested-word-ner": 1.3}
)
FAST_CHARACTERS = [
    *family("char", FOLDED, [(-1,), (0,), (1,), *PAIRS]),
    *family("shape", SHAPE, [(-1, 0, 1)]),
]
FAST_WORDS = [
    *family("word", FOLDED, WINDOW),
    *family("shape", SHAPE, [(0,), (-1, 0, 1)]),
    *(f"U{end}:%x[0,{FOLDED}|{end}]" for end in ("prefix(3)", "suffix(2)", "suffix(4)")),
]


def preset(
    name: str,
    lines: list[str],
    l1: float,
    l2: float,
    threshold: float,
    profiled: Sequence[str] = (),
) -> ModelSpec:
    return ModelSpec(
        name=name,
        lines=("Ubias", *lines),
        l1=l1,
        l2=l2,
        tolerance=TOLERANCE,
        pairs="auto",
        bioes=True,
        threshold=threshold,
        hides_numbers=True,
        mine=True,
        documents=name.endswith("word-ner"),
        profiled=tuple(profiled),
        temperature=TEMPERATURES.get(name, 1),
        firm_l2=5 * l2,
    )


PRESETS: frozendict[str, ModelSpec] = frozendict(
    (spec.name or "", spec)
    for spec in (
        # A repeated line counts twice, which eases its penalty.
        preset("character-ner", CHARACTERS + CORE, 0.1, 0.3, SPAN_THRESHOLD, CORE),
        preset("word-ner", WORDS, 0.05, 0.3, SPAN_THRESHOLD, WORD),
        preset("nested-character-ner", CHARACTERS + MORE_PAIRS, 0.05, 3, 0.22, WIDE_CORE),
        preset("nested-word-ner", WORDS + MORE_PHRASES, 0.1, 3, SPAN_THRESHOLD, WORD),
        preset("segmentation", CHARACTERS + MORE_PAIRS, 0.05, 0.3, 0),
        # Tags of rare words still gain from a later stop, together with weights for unseen pairs.
        replace(
            preset("pos", WORDS + MORE_CONTEXT, 0.07, 0.15, 0),
            tolerance=0.01,
            all_pairs_limit=50_000_000,
        ),
    )
)


def for_throughput(spec: ModelSpec) -> ModelSpec:
    """A preset at fast effort: fewer lines, the best path, and nothing beside the template."""
    lines = FAST_WORDS if WORD[0] in spec.lines else FAST_CHARACTERS
    threshold = spec.threshold if (spec.name or "").startswith("nested") else 0
    return replace(spec, lines=("Ubias", *lines), threshold=threshold, mine=False, documents=False)


def template_of(spec: ModelSpec, further_columns: Iterable[int]) -> Template:
    further = [*column_lines(f"column{column}", column, True) for column in further_columns]
    return Template.parse("\n".join([*spec.lines, *further, "B"]), f"the preset {spec.name}")


def layer_lines(columns: int, layers: int, is_nested: bool, has_tokens: bool) -> list[str]:
    """What later layers see of the earlier ones, unless the template says otherwise."""
    lines = []
    for layer, column in enumerate(range(columns, columns + layers - 1)):
        lines += (
            family(f"layer{layer}", str(column), [(0,), (-1, 0), (0, 1)])
            if is_nested
            else column_lines(f"layer{layer}", column, has_tokens)
        )
    return lines


def choose_preset(
    tokeniser: str, has_entities: bool, has_outside: bool, is_nested: bool
) -> ModelSpec:
    if is_nested:
        return PRESETS[f"nested-{'character' if tokeniser == 'characters' else 'word'}-ner"]
    if tokeniser != "characters":
        return PRESETS["word-ner" if has_entities else "pos"]
    return PRESETS["character-ner" if has_entities and has_outside else "segmentation"]
