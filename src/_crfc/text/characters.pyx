"""Python's Unicode data, readable without the GIL. A page is filled when it is first needed."""

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memset

import unicodedata

from _crfc.buffer cimport Buffer
from _crfc.simd cimport atomic_add
from _crfc.text.cells cimport Text

cdef dict pages = {}, alike = {}

BY_CATEGORY = {"Lu": UPPER, "Lt": UPPER, "Ll": LOWER, "Cf": INVISIBLE, "Cc": INVISIBLE}
BY_MAJOR_CATEGORY = {"L": LETTER, "N": DIGIT, "P": PUNCTUATION, "M": MARK}
SCRIPTS = [
    (0x0E00, 0x0EFF, UNSPACED),
    (0x1000, 0x109F, UNSPACED),
    (0x1780, 0x17FF, UNSPACED),
    (0x3005, 0x3007, HAN),
    (0x3040, 0x309F, HIRAGANA),
    (0x30A0, 0x30FF, KATAKANA),
    (0x3400, 0x9FFF, HAN),
    (0xF900, 0xFAFF, HAN),
    (0xFF66, 0xFF9F, KATAKANA),
    (0x20000, 0x3FFFF, HAN),
]


cdef Kind kind_of(str char) except *:
    cdef uint32_t code = ord(char)
    category = unicodedata.category(char)
    if char.isspace():
        return SPACE
    if 0xFE00 <= code <= 0xFE0F or 0xE0100 <= code <= 0xE01EF:  # variation selectors
        return INVISIBLE
    if category[0] == "L" or code == 0x3007:
        for first, last, kind in SCRIPTS:
            if first <= code <= last:
                return HAN_NUMERAL if kind == HAN and char.isnumeric() else kind
    return BY_CATEGORY.get(category, BY_MAJOR_CATEGORY.get(category[0], SYMBOL))


cdef Text changed(str char, str result, list owned) except *:
    if result == char:
        return Text(NULL, 0)
    cdef bytes encoded = result.encode()
    owned.append(encoded)
    return Text(encoded, len(encoded))


cdef int load_page(uint32_t number) except -1 with gil:
    cdef Buffer memory = Buffer()
    cdef Character* page = <Character*>memory.extend(PAGE * sizeof(Character))
    owned = [memory]
    memset(page, 0, PAGE * sizeof(Character))
    for k in range(PAGE):
        char = chr(number * PAGE + k)
        page[k].kind = kind_of(char)
        # Decomposing makes equal just what NFKC does, and it can go character by character.
        normalised = "" if page[k].kind == INVISIBLE else unicodedata.normalize("NFKD", char)
        page[k].lower = changed(char, char.lower(), owned)
        page[k].normal = changed(char, normalised, owned)
    # Most pages of Han characters are alike, and one copy of them stays in cache.
    memory = alike.setdefault(bytes(memory), owned)[0]
    if pages.setdefault(number, owned) is owned:  # of racing threads, one publishes
        atomic_add(&addresses[number], <int64_t><size_t>memory.data)
    return 0
