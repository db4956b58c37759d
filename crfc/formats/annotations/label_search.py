"""Which fields hold the labels, and so which input they belong to."""

from typing import Any, NamedTuple

from crfc.errors import DataError
from crfc.formats.annotations import document_fields
from crfc.formats.annotations.alignment import Passage, RawRecord, Span
from crfc.formats.annotations.choices import Choices, flag
from crfc.formats.annotations.evidence import TOKENS, Evidence, mostly
from crfc.formats.annotations.input_search import only_input, possible_inputs
from crfc.formats.annotations.label_studio import Task, has_regions, is_flat_export
from crfc.formats.annotations.layout import (
    GRAMMAR_WORDS,
    LABEL_WORDS,
    PREDICTION_WORDS,
    SPLITTERS,
    Input,
    Layout,
    tag_list,
)
from crfc.formats.annotations.span_items import items_of, typed_items
from crfc.formats.annotations.span_parser import SpanParser
from crfc.formats.annotations.token_columns import OWN_COLUMN, add_columns
from crfc.formats.annotations.units import PLAIN
from crfc.formats.annotations.values import (
    Malformed,
    are_entity_tags,
    is_list_of,
    listing,
    mentions,
    named,
)

SPAN_FIELDS = (
    "entities spans label labels annotations annotation entitylist entity ents ner entitymentions "
    "mentions namedentities 实体"
)
TAG_FIELDS = "tags nertags labels label ner tag nertag nerlabels entities 标签"
SPAN_WORDS = "entity entities span spans slot slots mention mentions annotation annotations ner"
NOT_SPAN_WORDS = f"{TOKENS} sentences sents meta metadata extra extras info comments relations"
DOCCANO_FIELDS = ("Comments", "cats", "annotation_approver")


class Trial(NamedTuple):
    """A field's first items, read as the spans of one input."""

    fit: float  # the share that are spans and lie in the input
    has_offsets: bool


def layout_of(evidence: Evidence, choices: Choices) -> Layout:
    """Doubts about the labels are errors only if the labels are wanted."""
    search = LabelSearch(evidence, choices)
    layout = search.labelled_layout() or search.empty_layout()
    layout.encoded, layout.doccano = evidence.encoded, search.is_doccano
    layout.is_tasks = search.is_tasks
    if not layout.input.is_text:
        layout.features = search.columns[1:]
        if not search.columns:
            add_columns(layout, evidence)
        documents = document_fields.among(evidence.names)
        layout.document = next((n for n in documents if n not in evidence.containers), None)
    ids = choices.id_fields(evidence.names) if evidence.names else []
    layout.id = ids[0] if ids else evidence.id_field([layout.input.name])
    return layout


def is_prodigy(evidence: Evidence) -> bool:
    return evidence.holds("answer", lambda answer: answer in ("accept", "reject", "ignore"))


def rivals(names: list[str], source: str) -> DataError:
    return DataError(
        f"{source}: {listing(names)} could each be the labels; name the right one with "
        f"{flag('label_column')}"
    )


class LabelSearch:
    def __init__(self, evidence: Evidence, choices: Choices) -> None:
        self.evidence, self.choices, names = evidence, choices, evidence.names
        self.columns = choices.fields(choices.columns, names, "--column") if names else []
        self.wanted = choices.fields(choices.label_columns, names, "--label-column")
        self.is_tasks = mostly(evidence.sample, lambda record: isinstance(record, Task))
        self.is_doccano = not self.is_tasks and any(name in names for name in DOCCANO_FIELDS)
        self.inputs = [Input(name, name not in evidence.containers) for name in self.columns[:1]]
        self.inputs = self.inputs or possible_inputs(evidence, choices, self.wanted)
        self.candidates = self.wanted or [
            name
            for name in names
            if name not in self.columns and not mentions(name, PREDICTION_WORDS)
            if name == "annotations" or not (self.is_tasks and "annotations" in names)
        ]
        self.tags = {name: at for name in self.candidates if (at := self.input_for_tags(name))}
        self.trials = {
            name: {each: self.trial(name, each) for each in self.inputs if each.name != name}
            for name in self.candidates
            if name not in self.tags and (name in evidence.containers or self.is_typed(name))
        }

    def labelled_layout(self) -> Layout | None:
        """From the fields that hold labels in the sample. Known names go before the others."""
        if self.wanted and self.tags:
            return self.tag_layout(self.wanted)
        if self.wanted:
            return (
                self.span_layout(self.wanted, merges=True)
                if any(map(self.evidence.values, self.wanted))
                else None
            )
        regions = [name for name in self.trials if self.evidence.holds(name, has_regions)]
        if regions and is_flat_export(self.evidence.names):  # it has a field for each set of labels
            return self.span_layout(regions, merges=True)
        readable = [name for name in self.trials if self.best_trial(name).fit > 0]
        # Strings such as "PER: Ann" only repeat what the tags or the offsets say exactly.
        exact = [name for name in readable if self.best_trial(name).has_offsets]
        known, known_tags = named(readable, SPAN_FIELDS), named(self.tags, TAG_FIELDS)
        if known_tags and not named(exact, "entities spans"):
            return self.tag_layout(self.one_of(known_tags))
        if known:
            return self.span_layout([name for name in known if name in exact] or known)
        if unknown := list(filter(self.marks_spans, readable)):
            return self.span_layout(self.one_of([n for n in unknown if n in exact] or unknown))
        tags = [n for n in self.tags if not (mentions(n, GRAMMAR_WORDS) or OWN_COLUMN.fullmatch(n))]
        if tags:
            return self.tag_layout(self.one_of([n for n in tags if mentions(n, "ner")] or tags))
        # The reader must say what is wrong with these, so that they are not passed over.
        broken = list(filter(self.looks_labelled, self.candidates))
        return self.span_layout(broken[:1]) if broken else None

    def empty_layout(self) -> Layout:
        """Where the sample has no labels, though it may have empty lists for them."""
        evidence = self.evidence
        empty = [
            name
            for name in self.wanted or named(self.candidates, SPAN_FIELDS)
            if not evidence.values(name)
            if any(record.get(name) not in (None, "") for record in evidence.sample)
        ]
        if is_flat_export(evidence.names) or is_prodigy(evidence):
            empty = empty or ["spans"]
        return Layout(only_input(self.inputs, evidence, self.choices.source), spans=empty)

    def one_of(self, names: list[str]) -> list[str]:
        """Names go before numbers, and copies count once."""
        evidence = self.evidence
        names = [name for name in names if name in evidence.string_lists] or names
        others = [name for name in names[1:] if evidence.values(name) != evidence.values(names[0])]
        if others and self.choices.labelled:
            raise rivals([names[0], *others], self.choices.source)
        return names[:1]

    def tag_layout(self, names: list[str]) -> Layout:
        source = next(self.tags[name] for name in names if name in self.tags)
        return Layout(source, tags=names, has_labels=True)

    def input_for_tags(self, name: str) -> Input | None:
        """The tokens that this field has a label for each of, if it is such a field."""
        rows = [(record, tag_list(record[name])) for record in self.evidence.having(name)]
        if not mostly(rows, lambda row: row[1]) or Input(name, False) in self.inputs:
            return None
        cells = [tag for _, row in rows for tag in row]
        is_list, is_named = (
            name not in self.evidence.strings,
            self.wanted or named([name], TAG_FIELDS),
        )
        is_entities = are_entity_tags(cells) and (is_list or len(cells) > len(rows))
        is_numbers = not is_list_of(cells, str) and mentions(name, LABEL_WORDS)
        if not (is_named or is_entities or is_numbers):
            return None
        if not (is_list or is_entities) and mostly(
            rows, lambda row: typed_items(str(row[0][name]))
        ):
            return None

        def fit(each: Input) -> float:
            return sum(len(each.passage(record)) == len(row) for record, row in rows) / len(rows)

        tokens = [each for each in self.inputs if not each.is_text]
        texts = [each.name for each in self.inputs if each.is_text and each.name != name]
        cut = [Input(text, False, splitter) for text in texts for splitter in SPLITTERS]
        if not (best := max(tokens + cut, key=fit, default=None)):
            return None
        if fit(best) > 0.5 and (len(cells) > 1.5 * len(rows) or (is_list and best in tokens)):
            return best
        # The lengths are wrong, which the reader reports. But "tags" may also be a text's topics.
        is_clear = is_entities or (is_list and tokens and named([name], "tags nertags"))
        return best if is_clear and (is_named or mentions(name, LABEL_WORDS)) else None

    def is_typed(self, name: str) -> bool:
        """Whether its strings may name entities."""
        if name not in self.evidence.strings or self.wanted:
            return name in self.evidence.strings
        is_typed = self.evidence.holds(name, lambda cell: typed_items(str(cell)))
        return is_typed and bool(named([name], f"{SPAN_FIELDS} tags"))

    def trial(self, name: str, source: Input) -> Trial:
        examples = [(r[name], source.passage(r)) for r in self.evidence.having(name)[:30]]
        parser = SpanParser.of(name, source.is_text, self.is_doccano, self.choices)
        parser.learn(examples)
        fits, placed, faults = [], 0, list[Malformed]()
        for value, passage in examples:
            try:
                items = list(items_of(value, passage, parser.default_label)[:20])
            except Malformed as fault:
                faults.append(fault)
                continue
            spans = parser.spans(items, passage, faults.append)
            fits += [fit_of(span, passage) for span in spans]
            placed += sum(span.start is not None for span in spans)
        return Trial(sum(fits) / max(len(fits) + len(faults), 1), 2 * placed > len(fits))

    def best_trial(self, name: str) -> Trial:
        return max(self.trials[name].values(), default=Trial(0, False))

    def marks_spans(self, name: str) -> bool:
        """Whether a field with an unknown name is the labels, and not a text's metadata."""
        fit, has_offsets = self.best_trial(name)
        if mentions(name, SPAN_WORDS):
            return True
        if mentions(name, NOT_SPAN_WORDS) and not mentions(name, LABEL_WORDS):
            return has_offsets and self.evidence.holds(name, wraps_entities)
        if has_offsets or mentions(name, LABEL_WORDS):
            return fit > 0.5
        return fit > 0.8 and self.evidence.holds(name, is_nested)

    def looks_labelled(self, name: str) -> bool:
        evidence = self.evidence
        if name in ("entities", "spans"):
            return bool(evidence.values(name))
        if name not in self.trials or mentions(name, NOT_SPAN_WORDS):
            return False
        if mentions(name, SPAN_WORDS) or (
            mentions(name, "label labels") and evidence.holds(name, is_nested)
        ):
            return True
        if mentions(name, "labels types") and named(evidence.containers, "starts start"):
            return True  # a list for each part of the spans
        # Items that quote the text and give offsets, though with no label.
        records = evidence.having(name)
        return any(
            mostly(records, lambda r: quotes_passage(r[name], each.passage(r)))  # noqa: B023
            for each in self.inputs
        )

    def span_layout(self, names: list[str], merges: bool = False) -> Layout:
        evidence = self.evidence
        if not merges and (own := self.own_field(names)):
            names = [own]
        elif not merges:  # joined files may use several names, some only after the sample
            usual = ("entities", "spans", "label", "labels", "annotations")
            names = names + [n for n in usual if n not in names and not evidence.values(n)]
        fits = {each: trial.fit for each, trial in self.trials.get(names[0], {}).items()}
        best = [each for each in fits if fits[each] >= max(fits.values()) - 0.005] or self.inputs
        source = only_input(best, evidence, self.choices.source)
        return Layout(source, spans=names, merges_spans=merges, has_labels=True)

    def own_field(self, names: list[str]) -> str | None:
        """Beside the field that a tool writes, others are what was imported into it."""
        evidence = self.evidence
        if is_prodigy(evidence) and "spans" in names:
            return "spans"
        if not self.is_doccano:
            is_ours = "entities" in names and evidence.holds("entities", has_own_spans)
            may_be_doccano = "label" in names or "labels" in names
            return "entities" if is_ours and len(names) > 1 and not may_be_doccano else None
        has_entities = "relations" in evidence.names or "cats" in evidence.names
        usual = ("entities",) * has_entities + ("label", "labels", "annotations", "entities")
        own = next((name for name in usual if name in evidence.names), None)
        if own and own not in names and not evidence.values(own) and self.choices.labelled:
            raise rivals([own, *names], self.choices.source)
        return own if own in names else None


def fit_of(span: Span, passage: Passage) -> float:
    """A misaligned span counts for a little, since it is a span all the same."""
    if span.start is None:
        return "".join((span.quote or "").split()) in "".join("".join(passage).split())
    record = RawRecord("", passage, [span], None)
    return 1 if record.find(span, PLAIN, False) or record.find(span, PLAIN, True) else 0.01


def is_nested(value: Any) -> bool:
    """Unlike a list of topics, or a dict of a text's properties."""
    return is_list_of(list(value.values()) if isinstance(value, dict) else value, list, dict)


def wraps_entities(value: Any) -> bool:
    return isinstance(value, dict) and "entities" in value


def quotes_passage(value: Any, passage: Passage) -> bool:
    if not (is_list_of(value, dict) and isinstance(passage, str)):
        return False
    offsets = [each for each in value[0].values() if type(each) is int and each >= 0]
    quotes = [each for each in value[0].values() if isinstance(each, str) and each != passage]
    return any(quote and passage.startswith(quote, at) for quote in quotes for at in offsets)


def has_own_spans(value: Any) -> bool:
    return is_list_of(value, dict) and value[0].keys() >= {"start", "end", "label"}
