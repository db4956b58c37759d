"""Decides how a corpus is to be modelled: its tokens, labels and features."""

from dataclasses import dataclass, replace
from itertools import chain, repeat

import numpy as np

from _crfc.text.cells import Cells
from crfc._arrays import Offsets, offsets_of
from crfc.corpus.corpus import Corpus, labellings_of, replaced, typed_inputs
from crfc.corpus.entities import has_entities
from crfc.corpus.inputs import FeatureDicts, RawTexts, TokenCells, Vectors, length_of
from crfc.corpus.token_spans import Annotations
from crfc.corpus.tokens import Tokenised, choose_tokeniser, tokeniser_of
from crfc.errors import DataError, Error
from crfc.features.extraction import DictFeatures, Features
from crfc.features.pipeline import FeaturePipeline, Sequences
from crfc.features.presets import PRESETS
from crfc.features.spec import SPAN_THRESHOLD, ModelSpec
from crfc.features.template import Template
from crfc.features.term_lists import TermLists
from crfc.features.tokeniser import Tokeniser
from crfc.model.layer import MAX_LABELS, Layer
from crfc.model.model import MAX_LAYERS, Model
from crfc.schemes import Tagset
from crfc.spans import Spans
from crfc.training.data import tokens
from crfc.training.data.long_texts import LONGEST, piece_offsets
from crfc.training.data.modelling import TemplateChoice as TemplateChoice
from crfc.training.data.modelling import choose_features, inherited_features, resolve
from crfc.training.data.targets import Targets, check_label_count
from crfc.training.settings import DEFAULT_PIECE_SIZE, Settings


@dataclass(frozen=True)
class LayerData:
    """What one layer learns from."""

    inputs: Sequences  # raw text is cut at breaks, and long texts into pieces
    seen: Sequences  # the same, as the template sees them
    origins: Offsets  # the sequence of the corpus that each piece comes from
    pipeline: FeaturePipeline  # without the sources that learn from labels
    spec: ModelSpec
    notes: list[str]
    targets: Targets
    constrain: bool
    threshold: float
    layer_lines: str | None = None  # those of the template that read earlier layers
    later: tuple[LayerData, ...] = ()  # for the other label columns

    @property
    def features(self) -> Features:
        return self.pipeline.features

    @classmethod
    def choose(
        cls,
        corpus: Corpus,
        template: TemplateChoice,
        settings: Settings,
        init: Model | None,
        dictionaries: TermLists | None = None,
    ) -> LayerData:
        """Raises InputError for a sequence that does not fit the others."""
        notes = list(corpus.notes)
        if corpus.written is not None and counts_columns(template, init, corpus.written):
            corpus = replaced(corpus, sequences=corpus.written)
        typed, tokenised, tokeniser = read_tokens(corpus, settings, init)
        inputs = typed.cells if isinstance(typed, TokenCells) else typed.sequences
        columns = read_targets(corpus, inputs, tokenised, settings, notes, init is None)
        check_columns(len(columns), init)
        if init and template is None and not (settings.kind or settings.preset):
            features, spec, lines = inherited_features(typed, init)
        else:
            name = tokeniser.name if tokeniser else None
            features, spec, lines = choose_features(typed, template, settings, columns, name)
            if lines and not spec.name:
                notes.append(
                    f"{len(Template.parse(lines, '').state)} template lines read beyond the data's "
                    "columns, so they see earlier layers, and only later layers use them"
                )
        notes += unnamed_labels(inputs, corpus.written, columns[0])
        spec = resolve(spec, settings, dictionaries, features, init)
        if settings.piece_size and not tokenised:
            raise Error("piece_size cannot apply: it is for raw text")
        is_cut = bool(spec.name) and not tokenised and has_long_sequences(columns)
        if is_cut and len(corpus.document_offsets) > len(corpus):  # pieces make no document
            spec = replace(spec, documents=False)

        pipeline, origins, seen = (
            FeaturePipeline(features, tokeniser),
            np.arange(len(corpus)),
            inputs,
        )
        if isinstance(inputs, Cells):
            pipeline = pipeline.fit_columns(inputs, spec, init.pipeline if init else pipeline)
            if tokeniser and pipeline.takes_text:
                learns_rules = not (tokenised or settings.tokeniser or init)
                tokeniser = tokens.fit_to_tokens(tokeniser, inputs, learns_rules)
                tokeniser, chains = tokens.fit_breaks(tokeniser, inputs, tokenised, columns, notes)
                pipeline = replace(pipeline, tokeniser=tokeniser)
                if tokenised:
                    size = settings.piece_size or DEFAULT_PIECE_SIZE
                    inputs, origins, columns = in_pieces(inputs, chains, columns, size, size)
            if is_cut:
                chains, sizes = columns[0].gold.offsets, (DEFAULT_PIECE_SIZE, LONGEST)
                inputs, origins, columns = in_pieces(inputs, chains, columns, *sizes)
            seen = pipeline.transform_columns(inputs)

        layers, is_spans = [], has_entities(corpus)
        olds = chain(init.layers if init else (), repeat(None))
        for given, old in zip(columns, olds, strict=False):
            targets, constrain = as_learnt(given, old, spec, settings.constrain or is_spans)
            threshold = threshold_for(settings, old or spec, is_spans)
            shared = inputs, seen, origins, pipeline, spec, notes
            layers.append(cls(*shared, targets, constrain, threshold))
        check_targets([each.targets for each in layers], settings, corpus.source)
        return replace(layers[0], layer_lines=lines, later=tuple(layers[1:]))


def counts_columns(template: TemplateChoice, init: Model | None, written: Cells) -> bool:
    """Whether the template numbers a file's columns as written, with the tokens' numbers too."""
    if template is None:
        return init is not None and init.features.columns == written.columns
    return not (isinstance(template, str) and template.lower() in PRESETS)


def read_tokens(
    corpus: Corpus, settings: Settings, init: Model | None
) -> tuple[TokenCells | FeatureDicts | Vectors, Tokenised | None, Tokeniser | None]:
    """Raw text becomes rows of one token."""
    takes_features = init is not None and isinstance(init.features, DictFeatures)
    inputs = typed_inputs(corpus, "features" if takes_features else settings.kind)
    tokeniser = tokens.tokeniser_named(
        settings.tokeniser, init.pipeline.tokeniser if init else None
    )
    if isinstance(inputs, RawTexts):
        default = choose_tokeniser(inputs.texts) if has_entities(corpus) else "characters"
        tokeniser = tokeniser or Tokeniser(default)
        tokenised = tokeniser.split(inputs.texts)
        return TokenCells(tokenised.cells), tokenised, tokeniser
    rows = inputs.beside if isinstance(inputs, Vectors) else inputs
    if isinstance(rows, TokenCells):
        name = tokeniser_of(rows.cells) if rows.cells.columns else "words"
        return inputs, None, tokeniser or Tokeniser(name)
    if settings.tokeniser:
        raise Error("tokeniser cannot apply: the tokens are features or vectors")
    return inputs, None, None


def as_learnt(
    given: Targets, old: Layer | None, spec: ModelSpec, must_constrain: bool
) -> tuple[Targets, bool]:
    """In the labels to train on, and whether training obeys their scheme."""
    constrain = must_constrain or (spec.bioes and not given.gold.choices)
    if old:
        given, constrain = (
            given.continuing(old, constrain),
            constrain or old.spellings != old.labels,
        )
    elif constrain and given.scheme:
        given = given.with_marked_ends() if spec.bioes else given.legal()
    return given, constrain and bool(given.scheme)


def threshold_for(settings: Settings, source: Layer | ModelSpec, is_spans: bool) -> float:
    if settings.threshold is not None:
        return settings.threshold
    if isinstance(source, ModelSpec) and not settings.traits.probabilistic:
        return 0
    return SPAN_THRESHOLD * is_spans if source.threshold is None else source.threshold


def has_long_sequences(columns: list[Targets]) -> bool:
    """As a column file with no blank line has. Partial labels hide where it is safe to cut."""
    longest = int(np.diff(columns[0].gold.offsets).max(initial=0))
    return longest > LONGEST and not any(each.gold.choices for each in columns)


def in_pieces(
    cells: Cells, chains: Offsets, columns: list[Targets], size: int, beyond: int
) -> tuple[Cells, Offsets, list[Targets]]:
    """Long chains cut up: the pieces, the text that each comes from, and their targets."""
    entities = Spans.joined(targets.entities for targets in columns)
    offsets = piece_offsets(cells.recut(chains), entities, size, beyond)
    return (
        cells.recut(offsets),
        np.searchsorted(np.frombuffer(cells.offsets, np.int64)[:-1], offsets[:-1], "right") - 1,
        [replace(targets, gold=targets.gold._replace(offsets=offsets)) for targets in columns],
    )


def check_columns(count: int, init: Model | None) -> None:
    if count > MAX_LAYERS:
        raise DataError(f"there are {count} label columns, and the limit is {MAX_LAYERS}")
    if init and init.stacking:
        learnt = 1 if init.stacking.is_nested else len(init.layers)
        if count < learnt or (count > 1 and init.stacking.is_nested):
            raise Error(
                "init cannot apply: the initial model learnt from spans; turn the label columns "
                "into spans with crfc convert"
                if init.stacking.is_nested
                else f"init cannot apply: the initial model learnt {learnt} label columns"
            )


def unnamed_labels(inputs: Sequences, written: Cells | None, targets: Targets) -> list[str]:
    """It may be meant as an input, such as a dictionary's matches, so this is no error."""
    if isinstance(inputs, Cells) and inputs.columns > 1 and targets.scheme:
        tagset = Tagset.parse(inputs.distinct(inputs.columns - 1)[0][:MAX_LABELS])
        if tagset and {*targets.type_names} <= {*tagset.type_names}:
            last = (written or inputs).columns - 1
            return [
                f"column {last} is read as input, though it has labels like those to be learnt; "
                f"to learn it too, name each label column, as in --label-column {last},{last + 1}"
            ]
    return []


def check_targets(columns: list[Targets], settings: Settings, source: str) -> None:
    if settings.constrain and not any(targets.scheme for targets in columns):
        raise Error("constrain cannot apply: the labels follow no tag scheme, such as BIO")
    if settings.threshold and not any(each.scheme and each.has_outside for each in columns):
        raise Error("threshold cannot apply: it needs a tag scheme with an outside label, like O")
    check_label_count(max(len(targets.gold.names) for targets in columns), source)


def read_targets(
    corpus: Corpus,
    inputs: Sequences,
    tokenised: Tokenised | None,
    settings: Settings,
    notes: list[str],
    needs_entities: bool,
) -> list[Targets]:
    """Those of each label column."""
    if isinstance(inputs, Cells):
        offsets = np.frombuffer(inputs.offsets, np.int64)
    else:
        offsets = offsets_of(
            np.array([length_of(each, n) for n, each in enumerate(inputs)], np.int64)
        )
    if not has_entities(corpus):
        if settings.partial and "FEATS" in (corpus.label_fields or ""):
            raise Error("partial cannot apply to FEATS, which uses | itself")
        golds = [g.read_as_partial() if settings.partial else g for g in labellings_of(corpus)]
        if not all(gold.names for gold in golds):
            raise DataError(f"{corpus.source} has no labelled tokens to train on")
        golds[0].check_lengths(offsets)
        return list(map(Targets.of_labels, golds))
    if settings.partial:
        raise Error("partial cannot apply to entities, only to one label per token")
    annotations = Annotations.of(corpus)
    spans, misaligned = annotations.token_spans(offsets, tokenised, settings.bad_spans)
    if needs_entities and not len(spans.starts):
        raise DataError(f"{corpus.source} has no entities to train on")
    if misaligned:
        done = "skipped" if settings.bad_spans == "skip" else "widened to whole words"
        notes.append(f"{misaligned:,} entities did not line up with words, and were {done}")
    return [Targets.of_entities(spans, annotations.type_names, offsets)]
