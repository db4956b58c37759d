"""What training with the default settings would refuse in a file, found block by block."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from _crfc import InputError
from crfc.corpus.corpus import Corpus, given_labels
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.entities import described, has_entities, place_of
from crfc.corpus.inputs import FeatureDicts, TokenCells
from crfc.corpus.token_spans import Annotations, may_widen
from crfc.corpus.tokens import Tokenised
from crfc.errors import DataError
from crfc.features.extraction import DictFeatures
from crfc.model.layer import MAX_LABELS
from crfc.training.data.layer_data import check_columns, read_targets, read_tokens
from crfc.training.data.targets import Targets, check_label_count
from crfc.training.settings import Settings


class Refusals:
    """Runs the first steps of training, and reports their errors to `diagnostics`."""

    def __init__(self, diagnostics: Diagnostics, tokeniser: str | None) -> None:
        self._diagnostics = diagnostics
        bad_spans = "skip" if diagnostics.bad_spans == "skip" else "snap"  # to go on past them
        self._settings = Settings(tokeniser=tokeniser, bad_spans=bad_spans)  # type: ignore[arg-type]
        self._labels: dict[int, set[str]] = defaultdict(set)  # that the model needs, by column
        self._latest: Corpus | None = None
        self._has_entities = False
        self._spans = 0
        self._misaligned: list[tuple[str, str]] = []  # the place and the description of each

    def add(self, block: Corpus) -> None:
        if len(block) and given_labels(block) is not None:
            self._latest = block
            with self._reporting("untrainable", block.source):
                for column, targets in enumerate(self._targets(block, needs_entities=False)):
                    self._has_entities |= len(targets.entities.starts) > 0
                    if len(self._labels[column]) <= MAX_LABELS:
                        learnt = targets.with_marked_ends() if targets.scheme else targets
                        self._labels[column].update(learnt.gold.names)

    def finish(self) -> None:
        if (block := self._latest) is None:
            return
        self._report_misaligned()
        with self._reporting("too many labels", block.source):
            check_columns(len(self._labels), None)
            check_label_count(max(map(len, self._labels.values()), default=0), block.source)
        if self._labels and not self._has_entities:
            with self._reporting("no entities", block.source):
                self._targets(block, needs_entities=True)

    def _targets(self, block: Corpus, needs_entities: bool) -> list[Targets]:
        try:
            typed, tokenised, tokeniser = read_tokens(block, self._settings, None)
            if isinstance(typed, FeatureDicts):
                DictFeatures().collect(typed.sequences)
        except InputError as error:
            raise DataError(f"{place_of(block, error.args[1])}: {error.args[0]}") from None
        if tokenised and tokeniser and has_entities(block) and not needs_entities:
            self._settings = replace(self._settings, tokeniser=tokeniser.name)
            self._find_misaligned(Annotations.of(block), tokenised)
        inputs = typed.cells if isinstance(typed, TokenCells) else typed.sequences
        return read_targets(block, inputs, tokenised, self._settings, [], needs_entities)

    def _find_misaligned(self, entities: Annotations, tokenised: Tokenised) -> None:
        _, fits = entities.snapped(tokenised.offsets, tokenised)
        self._spans += len(fits)
        for k in np.flatnonzero(~fits).tolist():
            self._misaligned.append((entities.place(k), described(entities.entity(k))))

    def _report_misaligned(self) -> None:
        diagnostics, policy = self._diagnostics, self._diagnostics.bad_spans
        are_few = may_widen(len(self._misaligned), self._spans)
        for place, span in self._misaligned:
            cause = f"{span} starts or ends inside a word"
            if policy == "snap" or (policy == "error" and are_few):
                diagnostics.warn("snapped", place, f"{cause}; training widens it to whole words")
            else:
                cause += ", as it would not with --tokeniser characters"
                diagnostics.bad_span("misaligned", place, cause, can_snap=True)

    @contextmanager
    def _reporting(self, kind: str, source: str) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            self._diagnostics.error(kind, source, str(error).replace(f"{source} ", "it ", 1))
