"""The words of a segmenter's labels, which need no probabilities."""

from cpython.unicode cimport PyUnicode_Substring
from libc.stdint cimport int32_t, int64_t, uint8_t

from _crfc.buffer cimport Buffer, grow, new_buffer
from _crfc.entities.spans cimport Span, count_of
from _crfc.scores.decoding cimport Batch
from _crfc.text.cells cimport Cells, Text, cell_at, join_cells, to_str
from _crfc.text.characters cimport SPACE, character, next_code


cdef inline bint is_space(Text text) except -1 nogil:
    cdef const char* at = text.data
    while at < text.data + text.length:
        if character(next_code(&at)).kind != SPACE:
            return False
    return True


def word_spans(Buffer path not None, Batch batch not None, Cells tokens not None,
               const uint8_t[:, ::1] continues):
    """Spans that hold every token but the spaces. Label j extends label i if continues[i, j]."""
    cdef Buffer spans = new_buffer()
    cdef const int32_t* labels = <int32_t*>path.data
    cdef Py_ssize_t chain, t, count = 0
    cdef bint is_open
    cdef Span* words
    assert tokens.tokens == batch.tokens
    with nogil:
        words = <Span*>spans.reserve((batch.tokens + 1) * sizeof(Span))
        for chain in range(batch.chain_count):
            is_open = False
            for t in range(batch.chain_starts[chain], batch.chain_starts[chain + 1]):
                if is_space(cell_at(tokens, t, 0)):
                    is_open = False
                    continue
                # Where a word starts is unpredictable, so each token proposes one.
                words[count] = Span(t, t, 0, 1)
                count += not (is_open and continues[labels[t - 1], labels[t]])
                words[count - 1].end, is_open = t + 1, True
    spans.size = count * sizeof(Span)
    return spans


def name_words(Buffer spans not None, Batch batch not None, texts, Buffer places,
               bytes joiner not None):
    """A list of strings for each sequence. The arguments are those of `name_spans`."""
    cdef Buffer joined = new_buffer()
    cdef const Span* span = <Span*>spans.data
    cdef const Span* last = span + count_of(spans)
    cdef const int64_t* place = NULL
    cdef Py_ssize_t s, first
    cdef bint are_tokens = type(texts) is Cells
    if places is not None:
        place = <const int64_t*>places.data
    named = []
    for s in range(batch.sequences):
        words, first, text = [], batch.starts[s], None if are_tokens else texts[s]
        while span < last and span.start < batch.starts[s + 1]:
            if are_tokens:
                join_cells(texts, span.start, span.end, Text(joiner, len(joiner)), joined)
                word = to_str(Text(joined.data, joined.size))
            elif place:
                word = PyUnicode_Substring(text, place[2 * span.start], place[2 * span.end - 1])
            else:
                word = PyUnicode_Substring(text, span.start - first, span.end - first)
            words.append(word)
            span += 1
        named.append(words)
    return named


def format_words(Cells words not None, const int64_t[::1] offsets):
    """Line s has words offsets[s] to offsets[s + 1]. A space within a word becomes "_"."""
    cdef Buffer lines = new_buffer()
    cdef Py_ssize_t s, k
    cdef const char* at
    cdef const char* start
    cdef Text word
    with nogil:
        for s in range(offsets.shape[0] - 1):
            for k in range(offsets[s], offsets[s + 1]):
                word = cell_at(words, k, 0)
                at = word.data
                lines.append(b" ", k > offsets[s])
                while at < word.data + word.length:
                    start = at
                    if character(next_code(&at)).kind == SPACE:
                        grow(lines, 1)[0] = b"_"
                    else:
                        lines.append(start, at - start)
            grow(lines, 1)[0] = b"\n"
    return lines
