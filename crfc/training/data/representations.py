"""Features from unlabelled text and embeddings, for the template's lines that read an n-gram.

They depend only on that n-gram, so the trained model has their weights folded into the line's own
attributes. Those include the n-grams that the labelled data never show.
"""

from dataclasses import dataclass
from functools import reduce
from operator import add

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
from crfc.features.names import Names
from crfc.features.sources.numbers import LongNumbers, are_codes
from crfc.model.attributes import KnownAttributes
from crfc.representations import embeddings, unlabelled
from crfc.representations.counting import PlainText, Report
from crfc.representations.lexicon import FIRST_COLUMN, Lexicon, coverage, first_of_each
from crfc.representations.lines import NgramLine, ngram_lines
from crfc.representations.similarity import Neighbourhood
from crfc.training.data.profiles import marks_of
from crfc.training.data.recipe import Recipe
from crfc.training.data.shared_weights import SharedWeights
from crfc.training.settings import Settings

# By the first row and the length of a line's n-gram: how many items get weights there, the most
# frequent first. Each is a row of the model, and these are the rows that were worth their room.
FOR_WORDS = {(0, 1): 150_000} | {(row, 1): 10_000 for row in (-2, -1, 1, 2)}
FOR_CHARACTERS = {(-1, 2): 40_000, (0, 2): 40_000, (-1, 3): 60_000} | {
    (row, 1): 10_000 for row in (-1, 0, 1)
}
NEGLIGIBLE = 0.1  # a smaller weight is not worth its room in the model either


@dataclass(frozen=True)
class Link:
    """A lexicon on one line of the template."""

    lexicon: int
    repeats: int  # of the line
    owners: Ids  # the line's attributes, among those of all links
    items: Ids  # of those
    by_token: Ids  # the item at each token of the labelled data, or -1


@dataclass(frozen=True)
class Representations:
    """All that does not depend on labels, which is learnt once for a corpus."""

    neighbourhoods: list[Neighbourhood]  # for each lexicon
    links: list[Link]
    owners: KnownAttributes
    notes: list[str]

    @classmethod
    def learn(
        cls, recipe: Recipe, settings: Settings, buckets: int, report: Report
    ) -> Representations:
        lines, seen = usable_lines(recipe, settings, buckets), recipe.seen
        assert isinstance(seen, Cells)
        labelled, notes = NORMALISER.derive(seen), []
        neighbourhoods, names = list[Neighbourhood](), list[Names]()
        links, keys, ranks = [], [], []
        for source, lexicons in lexicons_of(recipe, settings, labelled, lines, report).items():
            notes.append(note_on(source, lexicons, labelled))
            for lexicon in lexicons:
                limits = [pair for pair in lines if pair[0].length == lexicon.spellings.length]
                if not limits:
                    continue
                report(f"comparing {len(lexicon.vectors):,} vectors with the labelled data")
                for line, most in limits:
                    attributes, items = attributes_of(line, lexicon, most)
                    found = line.attributes(seen)
                    by_key = np.append(items, -1)[attributes.table.find(found.keys)]
                    by_token = by_key[found.attributes.arrays()[1]]
                    links.append((len(neighbourhoods), line.repeats, items, by_token))
                    assert attributes.names
                    keys.append(attributes.table.keys())
                    names.append(attributes.names)
                    ranks.append(items)
                neighbourhoods.append(Neighbourhood(lexicon, labelled, max(n for _, n in limits)))
        if not links:
            raise Error(f"{options_given(settings)} cannot apply: no n-gram fits the template")
        all_keys, by_rank = np.concatenate(keys), np.argsort(np.concatenate(ranks), kind="stable")
        order = by_rank[first_of_each(all_keys[by_rank])]
        owners = KnownAttributes(Table.of(all_keys[order]), reduce(add, names).take(order))
        linked = [
            Link(number, repeats, owners.table.find(own), items, by_token)
            for own, (number, repeats, items, by_token) in zip(keys, links, strict=True)
        ]
        return cls(neighbourhoods, linked, owners, notes)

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
            items[link.owners] = link.items
            blocks.append(features[link.lexicon][items] / np.float32(link.repeats))
        by_owner = arrays_of(hstack(blocks, "csr"))
        folded = SharedWeights(self.owners, shared.keys, *by_owner, NEGLIGIBLE)
        return extended._replace(attributes=attributes), folded


def options_given(settings: Settings) -> str:
    return "unlabelled" if settings.unlabelled else "embeddings"


def usable_lines(recipe: Recipe, settings: Settings, buckets: int) -> list[tuple[NgramLine, int]]:
    """Each with the most items that it takes."""
    features, tokeniser = recipe.features, recipe.pipeline.tokeniser
    refusal = f"{options_given(settings)} cannot apply"
    if not (isinstance(features, ColumnFeatures) and features.needed and tokeniser):
        raise Error(f"{refusal}: it is for tokens or raw text, not features or vectors")
    if buckets:
        raise Error(f"{refusal} with buckets: each word needs a row of its own")
    limits = FOR_CHARACTERS if tokeniser.name == "characters" else FOR_WORDS
    lines = [
        (line, limits[line.first, line.length])
        for line in ngram_lines(features.template)
        if (line.first, line.length) in limits
    ]
    if not lines:
        raise Error(
            f"{refusal}: the template needs a line that reads the whole token and has an "
            "identifier of its own, such as U00:%x[0,0]"
        )
    return lines


def lexicons_of(
    recipe: Recipe,
    settings: Settings,
    labelled: Cells,
    lines: list[tuple[NgramLine, int]],
    report: Report,
) -> dict[str, list[Lexicon]]:
    """By the option that they come from. Long numbers are hidden even if the template sees them."""
    tokeniser, longest = recipe.pipeline.tokeniser, max(line.length for line, _ in lines)
    assert tokeniser and isinstance(recipe.inputs, Cells)
    own = recipe.pipeline.source(LongNumbers)
    numbers = LongNumbers((0,), own.across_tokens if own else not are_codes(recipe.inputs))

    def of_texts(texts: list[str]) -> Cells:
        return numbers.transform(tokeniser.split(texts).cells)

    def of_words(words: list[str]) -> Cells:
        return numbers.transform(pack_strings(words).recut(np.arange(len(words) + 1)))

    found = {}
    if settings.embeddings:  # first, since a damaged file is found sooner than text is learnt
        tokens_of = of_texts if tokeniser.name == "characters" else of_words
        read = embeddings.read(settings.embeddings, tokens_of, labelled, longest, report)
        found["embeddings"] = list(read)
    if settings.unlabelled:
        text = PlainText(settings.unlabelled, of_texts, report)
        found["unlabelled text"] = list(
            unlabelled.learn(text, labelled, longest, settings.min_count)
        )
    return found


def note_on(source: str, lexicons: list[Lexicon], labelled: Cells) -> str:
    share = coverage([lexicon.spellings for lexicon in lexicons], labelled)
    count = sum(len(lexicon.vectors) for lexicon in lexicons)
    return f"{source}: {count:,} vectors, which cover {share:.0%} of the labelled tokens"


def attributes_of(line: NgramLine, lexicon: Lexicon, most: int) -> tuple[KnownAttributes, Ids]:
    """Those that the line makes of the spellings of the first `most` items, and their items."""
    spellings = lexicon.spellings
    chosen = np.flatnonzero(spellings.items < most)
    made = line.attributes(spellings.cells.select(chosen, FIRST_COLUMN), -line.first)
    ids = made.attributes.arrays()[1][:: line.length]
    firsts = first_of_each(ids)
    known = KnownAttributes(Table.of(made.keys), made.names)
    return KnownAttributes.among([known], ids[firsts]), spellings.items[chosen[firsts]]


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
