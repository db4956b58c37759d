"""Features from unlabelled text and embeddings, for the template's lines that read an n-gram.

They depend only on that n-gram, so the trained model has their weights folded into the line's own
attributes. Those include the n-grams that the labelled data never show.
"""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
lazy from scipy.sparse import csr_array, hstack

from _crfc.features.attributes import Attributes, join
from _crfc.table import Table
from _crfc.text.cells import Cells, pack_strings
from crfc._arrays import Array, Ids
from crfc.corpus.labels import Labelling
from crfc.errors import Error
from crfc.features.columns import ColumnFeatures
from crfc.features.dictionary import NORMALISER
from crfc.features.extraction import NamedAttributes, collect_names
from crfc.features.gold import Gold
from crfc.features.pipeline import FeaturePipeline
from crfc.features.sources.numbers import LongNumbers, are_codes
from crfc.features.sources.representations import FoldedRepresentations
from crfc.model.attributes import KnownAttributes
from crfc.representations import embeddings, unlabelled
from crfc.representations.counting import PlainText, Report
from crfc.representations.lexicon import FIRST_COLUMN, Lexicon, Spellings, coverage, first_of_each
from crfc.representations.lines import NgramLine, ngram_lines
from crfc.representations.similarity import Neighbourhood
from crfc.training.data.layer_data import LayerData
from crfc.training.data.profiles import marks_of
from crfc.training.data.shared_weights import SharedWeights
from crfc.training.settings import Settings

# By the first row and the length of a line's n-gram: how many items get weights there, the most
# frequent first. Each is a row of the model, and these are the rows that were worth their room.
FOR_WORDS = {(0, 1): 150_000} | {(row, 1): 10_000 for row in (-2, -1, 1, 2)}
FOR_CHARACTERS = {(-1, 2): 40_000, (0, 2): 40_000, (-1, 3): 60_000} | {
    (row, 1): 10_000 for row in (-1, 0, 1)
}
MOST_WEIGHTS = 1 << 22  # for one line, which leaves fewer rows if there are many labels
NEGLIGIBLE = 0.1  # a smaller weight is not worth its room in the model either


@dataclass(frozen=True)
class Link:
    """A lexicon on one line of the template."""

    lexicon: int
    line: NgramLine
    attributes: KnownAttributes  # that the line makes of the lexicon's spellings
    items: Ids  # of those
    by_token: Ids  # the item at each token of the labelled data, or -1

    @classmethod
    def of(cls, number: int, spellings: Spellings, line: NgramLine, most: int, seen: Cells) -> Link:
        """For the first `most` items. `seen` is the labelled data."""
        chosen = np.flatnonzero(spellings.items < most)
        made = line.attributes(spellings.cells.select(chosen, FIRST_COLUMN), -line.first)
        ids = made.attributes.arrays()[1][:: line.length]
        firsts = first_of_each(ids)
        known = KnownAttributes(Table.of(made.keys[ids[firsts]]), made.names_of(ids[firsts]))
        items, met = spellings.items[chosen[firsts]], line.attributes(seen)
        by_attribute = np.append(items, np.int64(-1))[known.table.find(met.keys)]
        by_token = by_attribute[met.attributes.arrays()[1]]
        return cls(number, line, known, items, by_token)


@dataclass(frozen=True)
class Representations:
    """All that does not depend on labels, which is learnt once for a corpus."""

    neighbourhoods: list[Neighbourhood]  # for each lexicon
    links: list[Link]
    owners: KnownAttributes  # the attributes of all links, the most frequent first
    inputs: tuple[str, ...]
    notes: list[str]

    @classmethod
    def learn(
        cls, layer_data: LayerData, settings: Settings, buckets: int, report: Report
    ) -> Representations:
        limits, seen = usable_lines(layer_data, settings, buckets), layer_data.seen
        assert isinstance(seen, Cells)
        labelled, longest = NORMALISER.derive(seen), max(line.length for line, _ in limits)
        found = lexicons_of(layer_data, settings, labelled, longest, report)
        neighbourhoods, links = list[Neighbourhood](), list[Link]()
        for lexicon in chain.from_iterable(found.values()):
            number, spellings = len(neighbourhoods), lexicon.spellings
            if own := [(line, most) for line, most in limits if line.length == spellings.length]:
                report(f"comparing {len(lexicon.vectors):,} vectors with the labelled data")
                links += [Link.of(number, spellings, line, most, seen) for line, most in own]
                neighbourhoods.append(Neighbourhood(lexicon, labelled, max(n for _, n in own)))
        if not links:
            raise Error(
                f"{refusal(settings)}: it has no n-gram of a length that the template reads"
            )
        keys = np.concatenate([link.attributes.table.keys() for link in links])
        by_rank = np.argsort(np.concatenate([link.items for link in links]), kind="stable")
        chosen = by_rank[first_of_each(keys[by_rank])]
        owners = KnownAttributes.among([link.attributes for link in links], chosen)
        notes = [note_on(name, lexicons, labelled) for name, lexicons in found.items()]
        return cls(neighbourhoods, links, owners, tuple(found), notes)

    def recorded_in(self, pipeline: FeaturePipeline) -> FeaturePipeline:
        lines = dict.fromkeys(link.line.pattern.literals[0] for link in self.links)
        old = pipeline.source(FoldedRepresentations)
        others = (source for source in pipeline.column_sources if source is not old)
        record = FoldedRepresentations(self.inputs, tuple(lines)).merged(old)
        return replace(pipeline, column_sources=(*others, record))

    def added_to(
        self, state: NamedAttributes, marks: csr_array
    ) -> tuple[NamedAttributes, SharedWeights]:
        features = [with_empty_row(each.features(marks)) for each in self.neighbourhoods]
        by_token = hstack([features[link.lexicon][link.by_token] for link in self.links], "csr")
        shared = collect_names(f"representation:{k}" for k in range(by_token.shape[1]))
        extended, new_ids = state.including(shared)
        offsets, *lists = arrays_of(by_token)
        attributes = join(state.attributes, Attributes.of(offsets[:1], offsets, *lists), new_ids)

        blocks = []
        for link in self.links:
            items = np.full(self.owners.table.size, -1)
            items[self.owners.table.find(link.attributes.table.keys())] = link.items
            blocks.append(features[link.lexicon][items] / np.float32(link.line.repeats))
        by_owner = arrays_of(hstack(blocks, "csr"))
        folded = SharedWeights(self.owners, shared.keys, *by_owner, NEGLIGIBLE)
        return extended._replace(attributes=attributes), folded


def refusal(settings: Settings) -> str:
    return f"{'unlabelled' if settings.unlabelled else 'embeddings'} cannot apply"


def usable_lines(
    layer_data: LayerData, settings: Settings, buckets: int
) -> list[tuple[NgramLine, int]]:
    """Each with the most items that it takes."""
    features, tokeniser = layer_data.features, layer_data.pipeline.tokeniser
    if not (isinstance(features, ColumnFeatures) and features.needed and tokeniser):
        raise Error(f"{refusal(settings)}: it is for tokens or raw text, not features or vectors")
    if buckets:
        raise Error(f"{refusal(settings)} with buckets: each word needs a row of its own")
    limits = FOR_CHARACTERS if tokeniser.name == "characters" else FOR_WORDS
    most = MOST_WEIGHTS // max(
        len(each.targets.gold.names) for each in (layer_data, *layer_data.later)
    )
    lines = [
        (line, min(limits[line.first, line.length], most))
        for line in ngram_lines(features.template)
        if (line.first, line.length) in limits
    ]
    if not lines:
        raise Error(
            f"{refusal(settings)}: the template needs a line that reads the whole token and has an "
            "identifier of its own, such as U00:%x[0,0]"
        )
    return lines


def lexicons_of(
    layer_data: LayerData,
    settings: Settings,
    labelled: Cells,
    longest: int,
    report: Report,
) -> dict[str, list[Lexicon]]:
    """By the option that they come from. Long numbers are hidden even if the template sees them."""
    tokeniser = layer_data.pipeline.tokeniser
    assert tokeniser and isinstance(layer_data.inputs, Cells)
    own = layer_data.pipeline.source(LongNumbers)
    numbers = LongNumbers((0,), own.across_tokens if own else not are_codes(layer_data.inputs))

    def of_texts(texts: list[str]) -> Cells:
        return numbers.transform(tokeniser.split(texts).cells)

    def of_words(words: list[str]) -> Cells:
        return numbers.transform(pack_strings(words).recut(np.arange(len(words) + 1)))

    found, text = {}, PlainText(settings.unlabelled or (), of_texts, report)
    if settings.embeddings:  # first, since a damaged file is found sooner than text is learnt
        tokens_of = of_texts if tokeniser.name == "characters" else of_words
        read = embeddings.read(settings.embeddings, tokens_of, labelled, longest, report)
        found["embeddings"] = list(read)
    if settings.unlabelled:
        found["unlabelled text"] = list(
            unlabelled.learn(text, labelled, longest, settings.min_count)
        )
    return found


def note_on(source: str, lexicons: list[Lexicon], labelled: Cells) -> str:
    share = coverage([lexicon.spellings for lexicon in lexicons], labelled)
    count = sum(len(lexicon.vectors) for lexicon in lexicons)
    return f"{source}: {count:,} vectors, which cover {share:.0%} of the labelled tokens"


def token_marks(gold: Gold, labels: Labelling, has_entities: bool) -> csr_array:
    """A row for each token: its roles in entities, or else its label. Empty if it is not usable."""
    if has_entities:
        pairs, width = marks_of(gold, labels.ids >= 0), 1 + 4 * len(gold.type_names)
    else:
        tokens = np.flatnonzero(gold.usable & (labels.ids >= 0))
        pairs, width = (tokens, labels.ids[tokens].astype(np.int64)), len(labels.names)
    return csr_array((np.ones(len(pairs[0]), np.float32), pairs), (len(labels.ids), width))


def with_empty_row(matrix: csr_array) -> csr_array:
    """At the end, where the index -1 finds it."""
    arrays = matrix.data, matrix.indices, np.append(matrix.indptr, matrix.indptr[-1])
    return csr_array(arrays, (matrix.shape[0] + 1, matrix.shape[1]))


def arrays_of(matrix: csr_array) -> tuple[Array, Array, Array]:
    indices = matrix.indices.astype(np.int32, copy=False)
    return matrix.indptr.astype(np.int64), indices, matrix.data.astype(np.float32, copy=False)
