"""Which fields of a file's records hold the input, the labels and the id."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from crfc.errors import DataError
from crfc.formats.annotations.alignment import Passage, RawRecord, Span
from crfc.formats.annotations.choices import Choices, flag
from crfc.formats.annotations.evidence import TEXTS, TOKENS, Evidence, mostly
from crfc.formats.annotations.label_studio import Task, is_flat_export
from crfc.formats.annotations.span_items import SpanParser, typed_items
from crfc.formats.annotations.units import PLAIN
from crfc.formats.annotations.values import (
    Malformed,
    Record,
    are_entity_tags,
    as_string,
    is_list_of,
    listing,
    mentions,
    named,
    split_tags,
)

SPAN_FIELDS = (
    "entities spans label labels annotations annotation entitylist ents ner entitymentions "
    "mentions namedentities 实体"
)
TAG_FIELDS = "tags nertags labels label ner tag nertag nerlabels entities 标签"
LABEL_WORDS = "label labels tag tags ner entity entities bio iob gold annotation annotations"
PREDICTION_WORDS = "predicted prediction predictions pred preds"
GRAMMAR_WORDS = "pos upos xpos postag postags chunk chunks 词性"
DOCCANO_FIELDS = ("Comments", "cats", "annotation_approver")
OWN_COLUMN = re.compile(r"column\d+|pos")

# The ways in which a text may be cut into as many tokens as it has tags.
SPLITTERS: dict[str, Callable[[str], list[str]]] = {
    "words": lambda text: text.split("\x02") if "\x02" in text else text.split(),
    "characters": list,
    "characters other than spaces": lambda text: list("".join(text.split())),
}


class Input(NamedTuple):
    """A field that holds a text, or tokens, or a text that `splitter` cuts into tokens."""

    name: str
    is_text: bool
    splitter: str | None = None

    def passage(self, record: Record) -> Passage:
        """For weighing evidence, so a value of the wrong type is just empty."""
        value = record.get(self.name)
        if self.is_text or self.splitter:
            text = value if isinstance(value, str) else ""
            return SPLITTERS[self.splitter](text) if self.splitter else text
        return list(map(as_string, value)) if isinstance(value, list | tuple) else []


@dataclass
class Layout:
    input: Input
    features: list[str] = field(default_factory=list)  # further columns of the tokens
    spans: list[str] = field(default_factory=list)
    merges_spans: bool = False  # otherwise the span fields of a record must agree
    tags: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)  # lists of labels that are only kept as fields
    id: str | None = None
    document: str | None = None
    encoded: frozenset[str] = frozenset()
    doccano: bool = False
    is_tasks: bool = False  # of Label Studio
    has_labels: bool = False  # whether the sample shows any, and not just empty lists

    @property
    def is_labelled(self) -> bool:
        return bool(self.spans or self.tags)


def layout_of(evidence: Evidence, choices: Choices) -> Layout:
    """Doubts about the labels are errors only if the labels are wanted."""
    return LayoutSearch(evidence, choices).layout()


def tag_list(value: Any) -> Sequence[Any]:
    if isinstance(value, str):
        return split_tags(value)
    return value if is_list_of(value, str) or is_list_of(value, int, float) else ()


class LayoutSearch:
    def __init__(self, evidence: Evidence, choices: Choices) -> None:
        self.evidence, self.choices, names = evidence, choices, evidence.names
        self.columns = choices.fields(choices.columns, names, "--column") if names else []
        self.label_columns = choices.fields(choices.label_columns, names, "--label-column")
        self.is_tasks = mostly(evidence.sample, lambda record: isinstance(record, Task))
        self.doccano = not self.is_tasks and any(name in names for name in DOCCANO_FIELDS)
        self.inputs = self.possible_inputs()
        self.candidates = self.label_columns or [
            name
            for name in names
            if name not in self.columns and not mentions(name, PREDICTION_WORDS)
        ]
        if self.is_tasks and not self.label_columns:
            self.candidates = [name for name in names if name == "annotations"]

    def layout(self) -> Layout:
        evidence = self.evidence
        layout = self.labelled_layout() or self.empty_layout()
        layout.encoded, layout.doccano = evidence.encoded, self.doccano
        layout.is_tasks = self.is_tasks
        if not layout.input.is_text:
            self.add_features(layout)
            documents = named(evidence.names, "document docid documentid dockey")
            layout.document = next((n for n in documents if n not in evidence.containers), None)
        if self.choices.id_column and evidence.names:
            layout.id = self.choices.fields(
                [self.choices.id_column], evidence.names, "--id-column"
            )[0]
        else:
            layout.id = evidence.id_field([layout.input.name])
        return layout

    def possible_inputs(self) -> list[Input]:
        """The likeliest first."""
        evidence = self.evidence
        if self.columns:
            return [Input(self.columns[0], self.columns[0] not in evidence.containers)]
        lists = [n for n in evidence.string_lists if n not in self.label_columns]
        tokens = named(lists, TOKENS)[:1]
        texts = named([n for n in evidence.strings if n not in self.label_columns], TEXTS)
        if "text" in texts:
            texts = ["text"]
        elif not tokens:
            texts += self.unnamed_texts(texts)
        if not tokens and not texts:
            tokens = self.unnamed_tokens(lists)
        inputs = [Input(name, False) for name in tokens] + [Input(name, True) for name in texts]
        return inputs[::-1] if tokens and self.choices.offsets else inputs

    def unnamed_texts(self, known: list[str]) -> list[str]:
        evidence = self.evidence
        sizes = {
            name: evidence.words_in(name)
            for name in evidence.strings
            if name not in (*known, *self.label_columns)
            if not mentions(name, f"id {LABEL_WORDS} {PREDICTION_WORDS} url path file at")
            if not are_entity_tags(chain.from_iterable(map(tag_list, evidence.values(name))))
        }
        ranked = sorted(sizes, key=sizes.__getitem__, reverse=True)
        # A field with a known name has rivals only if it is far shorter than they are.
        least = (
            3 * max(map(evidence.words_in, known)) if known else max(sizes.values(), default=0) / 3
        )
        return [name for name in ranked if sizes[name] > least][:4]

    def unnamed_tokens(self, lists: list[str]) -> list[str]:
        """The list with the most different strings."""
        cells = {name: list(chain.from_iterable(self.evidence.values(name))) for name in lists}
        words = [n for n in lists if not (mentions(n, LABEL_WORDS) or are_entity_tags(cells[n]))]
        return sorted(words, key=lambda name: -len(set(map(str, cells[name]))))[:1]

    def only_input(self, inputs: list[Input]) -> Input:
        """Among those that fit the labels equally well."""
        names, source = self.evidence.names, self.choices.source
        if not inputs:
            # If the values are blank or unusable, the reader says what is wrong with them.
            known = named(names, "text tokens data") + named(names, TEXTS) or (
                not names and ["text"]
            )
            if known:
                return Input(known[0], known[0] != "tokens")
            raise DataError(
                f'{source} needs "text" or "tokens", but has {listing(names)}; name the one that '
                f"holds the text with {flag('column')}"
            )
        if len(inputs) > 1 and all(each.is_text for each in inputs):
            sizes = {each: self.evidence.words_in(each.name) for each in inputs}
            inputs = [each for each in inputs if 3 * sizes[each] >= max(sizes.values())]
            if len(inputs) > 1 or inputs[0] != next(iter(sizes)):
                raise DataError(
                    f"{source}: cannot tell which of {listing(each.name for each in sizes)} is the "
                    f"text; name it with {flag('column')}"
                )
        return inputs[0]

    def labelled_layout(self) -> Layout | None:
        """From the fields that hold labels in the sample. Known names go before the others."""
        evidence = self.evidence
        tags = {name: found for name in self.candidates if (found := self.input_for_tags(name))}
        fits = {
            name: {each: self.span_fit(name, each) for each in self.inputs if each.name != name}
            for name in self.candidates
            if name not in tags and (name in evidence.containers or self.has_typed_spans(name))
        }
        readable = [name for name, fit in fits.items() if max(fit.values(), default=0) > 0]
        if self.label_columns:
            spans = [name for name in self.label_columns if evidence.values(name)]
            return self.tag_layout(list(tags), tags) if tags else self.span_layout(spans, fits)
        known = named(readable, SPAN_FIELDS)
        if named(known, "entities spans"):
            return self.span_layout(known, fits)
        if known_tags := named(tags, TAG_FIELDS):
            return self.tag_layout(self.one_of(known_tags), tags)
        if known or (known := self.one_of([n for n in readable if self.marks_spans(n, fits[n])])):
            return self.span_layout(known, fits)
        entities = [name for name in tags if not mentions(name, GRAMMAR_WORDS)]
        entities = [name for name in entities if not OWN_COLUMN.fullmatch(name)]
        if entities := [name for name in entities if mentions(name, "ner")] or entities:
            return self.tag_layout(self.one_of(entities), tags)
        # These look like labels, so the reader must say what is wrong with them.
        broken = [n for n in fits if mentions(n, "entity entities spans annotations ner mentions")]
        broken += [n for n in named(fits, "label labels") if n not in evidence.string_lists]
        broken += [n for n in named(self.candidates, "entities spans") if evidence.values(n)]
        return self.span_layout(broken[:1], fits)

    def has_typed_spans(self, name: str) -> bool:
        is_named = name in self.label_columns or named([name], SPAN_FIELDS)
        return bool(is_named) and name in self.evidence.strings and self.evidence.holds(name, lambda cell: isinstance(cell, str) and typed_items(cell))

    def empty_layout(self) -> Layout:
        """Where the sample has no labels, though it may have empty lists for them."""
        evidence = self.evidence
        empty = [
            name
            for name in self.label_columns or named(self.candidates, SPAN_FIELDS)
            if not evidence.values(name)
            if any(record.get(name) not in (None, "") for record in evidence.sample)
        ]
        if is_flat_export(evidence.names) or is_prodigy(evidence):
            empty = empty or ["spans"]
        return Layout(self.only_input(self.inputs), spans=empty)

    def one_of(self, names: list[str]) -> list[str]:
        """Names go before numbers, and copies count once."""
        evidence = self.evidence
        names = [name for name in names if name in evidence.string_lists] or names
        others = [name for name in names[1:] if evidence.values(name) != evidence.values(names[0])]
        if others and self.choices.labelled:
            raise self.rivals([names[0], *others])
        return names[:1]

    def rivals(self, names: list[str]) -> DataError:
        return DataError(
            f"{self.choices.source}: {listing(names)} could each be the labels; name the right "
            f"one with {flag('label_column')}"
        )

    def input_for_tags(self, name: str) -> Input | None:
        """The tokens that this field has a label for each of, if it is such a field."""
        evidence = self.evidence
        rows = [(r, tag_list(r[name])) for r in evidence.having(name)]
        if not mostly(rows, lambda row: row[1]) or Input(name, False) in self.inputs:
            return None
        cells = [tag for _, row in rows for tag in row]
        is_named = bool(self.label_columns or named([name], TAG_FIELDS))
        is_numbers = not is_list_of(cells, str) and mentions(name, LABEL_WORDS)
        is_entities = are_entity_tags(cells) and (
            len(cells) > len(rows) or name not in evidence.strings
        )
        if not (is_named or is_entities or is_numbers):
            return None

        def fit(each: Input) -> float:
            return sum(len(each.passage(record)) == len(row) for record, row in rows) / len(rows)

        tokens = [each for each in self.inputs if not each.is_text]
        texts = [each.name for each in self.inputs if each.is_text and each.name != name]
        cut = [Input(text, False, splitter) for text in texts for splitter in SPLITTERS]
        if not (best := max(tokens + cut, key=fit, default=None)):
            return None
        is_list = name not in evidence.strings
        if fit(best) > 0.5 and (len(cells) > 1.5 * len(rows) or (is_list and best in tokens)):
            return best
        # The lengths are wrong, which the reader reports. But "tags" may also be a text's topics.
        looks_labelled = is_entities or (is_list and tokens and named([name], "tags nertags"))
        return best if is_named and looks_labelled else None

    def parsed_spans(self, name: str, source: Input) -> Iterator[tuple[Passage, list[Span], int]]:
        """For each example, also how many items were no spans."""
        examples = [(r[name], source.passage(r)) for r in self.evidence.having(name)]
        parser = SpanParser(name, source.is_text, self.doccano, self.choices.label_names)
        parser.learn(examples)
        for value, passage in examples:
            faults: list[Malformed] = []
            value = value[:20] if isinstance(value, list) else value
            try:
                yield passage, parser.spans(value, passage, faults.append), len(faults)
            except Malformed:
                yield passage, [], 1

    def span_fit(self, name: str, source: Input) -> float:
        """The share of the field's items that are spans of this input."""
        fits = total = 0.0
        for passage, spans, faults in self.parsed_spans(name, source):
            record = RawRecord("", passage, spans, None)
            total += len(spans) + faults
            for span in spans:
                if span.start is None:
                    fits += "".join((span.quote or "").split()) in "".join("".join(passage).split())
                elif record.find(span, PLAIN, False) or record.find(span, PLAIN, True):
                    fits += 1
                else:
                    fits += 0.01  # a span all the same, though a misaligned one
        return fits / max(total, 1)

    def marks_spans(self, name: str, fit: dict[Input, float]) -> bool:
        """Whether a field with an unknown name is the labels, and not such as a text's metadata."""
        best = max(fit, key=fit.__getitem__)
        spans = [span for _, own, _ in self.parsed_spans(name, best) for span in own]
        if mentions(name, f"{LABEL_WORDS} span spans slot slots mention mentions"):
            return not mentions(name, "tags") or fit[best] > 0.5
        if mentions(name, f"{TOKENS} sentences sents"):
            return False
        if mostly(spans, lambda span: span.start is not None):
            return fit[best] > 0.5
        is_objects = self.evidence.holds(name, lambda value: is_list_of(value, dict))
        return is_objects and fit[best] > 0.8

    def span_layout(self, names: list[str], fits: dict[str, dict[Input, float]]) -> Layout | None:
        if not names:
            return None
        evidence = self.evidence
        merges = bool(self.label_columns)
        if self.label_columns:
            names = self.label_columns
        elif is_flat_export(evidence.names):  # Label Studio writes a field for each set of labels
            regions = [name for name in fits if evidence.holds(name, has_regions)]
            names, merges = regions or names, bool(regions)
        elif own := self.own_field(names):
            names = [own]
        else:  # joined files may use several names, some only after the sample
            usual = ("entities", "spans", "label", "labels", "annotations")
            names = names + [n for n in usual if n not in names and not evidence.values(n)]
        fit = fits.get(names[0]) or dict.fromkeys(self.inputs, 0.0)
        best = [each for each in fit if fit[each] >= max(fit.values()) - 0.005]
        if self.choices.offsets and self.inputs and self.inputs[0].name == "text":
            best = self.inputs[:1]
        return Layout(self.only_input(best), spans=names, merges_spans=merges, has_labels=True)

    def own_field(self, names: list[str]) -> str | None:
        """Beside the field that a tool writes, others are what was imported into it."""
        evidence = self.evidence
        if is_prodigy(evidence) and "spans" in names:
            return "spans"
        if not self.doccano:
            is_ours = "entities" in names and evidence.holds("entities", has_own_spans)
            return "entities" if is_ours and len(names) > 1 else None
        has_entities = "relations" in evidence.names or "cats" in evidence.names
        usual = ("entities",) * has_entities + ("label", "labels", "annotations", "entities")
        own = next((name for name in usual if name in evidence.names), None)
        if own and own not in names and not evidence.values(own) and self.choices.labelled:
            raise self.rivals([own, *names])
        return own if own in names else None

    def tag_layout(self, names: list[str], inputs: dict[str, Input]) -> Layout:
        return Layout(inputs[names[0]], tags=self.label_columns or names, has_labels=True)

    def add_features(self, layout: Layout) -> None:
        """Each other list with a string for each token is a column, unless it holds labels."""
        evidence, source = self.evidence, layout.input
        if self.columns:
            layout.features = self.columns[1:]
            return
        for name in sorted(set(evidence.string_lists) - {source.name, *layout.tags, *layout.spans}):
            records = [r for r in evidence.having(name) if is_list_of(r[name], str)]
            if name == "pos" or mostly(records, lambda r: len(r[name]) == len(source.passage(r))):  # noqa: B023
                is_answer = not OWN_COLUMN.fullmatch(name) and self.holds_labels(
                    name, records, layout
                )
                (layout.answers if is_answer else layout.features).append(name)

    def holds_labels(self, name: str, records: list[Record], layout: Layout) -> bool:
        if not mentions(name, GRAMMAR_WORDS) and (
            mentions(name, f"{LABEL_WORDS} {PREDICTION_WORDS}")
            or are_entity_tags(cell for record in records for cell in record[name])
        ):
            return True
        pairs = [
            pair
            for record in records
            for pair in zip(record[name], self.token_labels(record, layout), strict=False)
        ]
        return gives_away(pairs)

    def token_labels(self, record: Record, layout: Layout) -> Sequence[Any]:
        if layout.tags:
            return tag_list(record.get(layout.tags[0]))
        passage = layout.input.passage(record)
        labels = ["O"] * len(passage) * layout.has_labels
        for name in layout.spans[:1]:
            value = record.get(name)
            parser = SpanParser(name, False, False, self.choices.label_names)
            for span in parser.spans(value, passage, id) if isinstance(value, list) else ():
                if span.start is not None and 0 <= span.start < len(labels):
                    for n in range(span.start, min(span.end + span.dialect.inclusive, len(labels))):
                        labels[n] = span.label
        return labels


def gives_away(pairs: list[tuple[str, Any]]) -> bool:
    """Whether a few values, each seen often, put right nearly all that guessing would get wrong.

    The pairs are a token's value and its label. For entities, it is enough to give away which
    tokens are outside them.
    """
    outside = Counter(label for _, label in pairs).most_common(1)
    if not outside or 4 * len({value for value, _ in pairs}) > len(pairs):
        return False
    if outside[0][0] in ("O", 0):
        pairs = [(value, label == outside[0][0]) for value, label in pairs]
    by_value: dict[str, Counter[Any]] = defaultdict(Counter)
    for value, label in pairs:
        by_value[value][label] += 1
    guessed = max(Counter(label for _, label in pairs).values())
    informed = sum(max(counts.values()) for counts in by_value.values())
    return guessed < len(pairs) and len(pairs) - informed <= 0.03 * (len(pairs) - guessed)


def is_prodigy(evidence: Evidence) -> bool:
    return evidence.holds("answer", lambda answer: answer in ("accept", "reject", "ignore"))


def has_regions(value: Any) -> bool:
    return is_list_of(value, dict) and any(key.endswith(("labels", "taxonomy")) for key in value[0])


def has_own_spans(value: Any) -> bool:
    return is_list_of(value, dict) and value[0].keys() >= {"start", "end", "label"}
