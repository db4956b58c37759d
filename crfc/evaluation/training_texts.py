"""What the training data say, as hashes, to find the same texts in a test set."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from crfc._arrays import Offsets, distinct
from crfc.corpus.corpus import Corpus, given_labels, inputs_of, labellings_of
from crfc.corpus.entities import has_entities
from crfc.corpus.sequence_texts import SequenceTexts, is_among
from crfc.corpus.tagsets import tagset_of, with_plain_scheme
from crfc.corpus.token_spans import span_labels_of
from crfc.evaluation.comparison import Comparison, entities_in, tokens_in
from crfc.evaluation.predictions import located
from crfc.evaluation.scores import Familiarity


class TrainingTexts(NamedTuple):
    """Sorted hashes."""

    entities: Offsets
    sequences: Offsets

    @classmethod
    def of(cls, blocks: Iterable[Corpus], marks_entities: bool) -> Self:
        entities, sequences = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for block in blocks:
            texts = SequenceTexts(inputs_of(block))
            sequences.append(texts.hashes())
            if len(block) and given_labels(block) is not None:
                entities.append(distinct(texts.span_hashes(*labelled_spans(block, marks_entities))))
        found = distinct(np.concatenate(sequences))
        return cls(distinct(np.concatenate(entities)), found[found != hash("")])

    def familiarity(self, compared: Comparison, texts: SequenceTexts) -> Familiarity:
        gold, predicted = (
            is_among(texts.span_hashes(*side[:3]), self.entities) for side in compared[:2]
        )
        return Familiarity(gold, predicted, is_among(texts.hashes(), self.sequences))


def labelled_spans(corpus: Corpus, marks_entities: bool) -> tuple[Offsets, Offsets, Offsets]:
    if has_entities(corpus):
        spans = span_labels_of(corpus)
        return spans.owners, spans.starts, spans.ends
    columns = list(map(with_plain_scheme, labellings_of(corpus)))
    marks_entities = marks_entities or any(map(tagset_of, columns))
    found, _ = entities_in(columns) if marks_entities else tokens_in(columns)
    return located(found, columns[0].offsets, None)[:3]
