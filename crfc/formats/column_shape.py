"""How the lines of a column file split into cells, as its first lines show."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Self

from _crfc.text import columns
from _crfc.text.columns import Sequences
from crfc.corpus.text import utf8
from crfc.formats.streams import FIELD

SAMPLE_ROWS = 100
LINE = re.compile(r"^[^\S\n]*\S.*", re.MULTILINE)
JOINED_FILE = re.compile(r"^\ufeff(?![ \t\n])", re.MULTILINE)  # its byte order mark
TAB_FIELD = re.compile(r"[^\t]*[^\t ][^\t]*")
# No row looks like these, whatever its width.
SURE_COMMENT = re.compile(
    r"#[ \t]*(?:newdoc|newpar|sent_id)\b|# [\w.-]+ ?[=:] ?\S|# id \S|#(?:begin|end) document"
    r"|###[A-Z]+:\S*$"
)
QUOTED = re.compile(r'(?<![^\t\n ])"((?:[^"\n\\]|""|\\.)*)"(?![^\t\n ])')
TOKEN_TITLES = {"word", "words", "token", "tokens", "form", "text", "char", "character", "字", "词"}
LABEL_TITLE = re.compile(
    r"(?:[a-z]+[_-])?(?:tags?|labels?|ner|ne|pos|upos|chunk|bio|iob2?|entity|class|gold|标签)"
    r"(?:[_-][a-z-]+)?"
)


@dataclass(frozen=True)
class Shape:
    width: int
    has_tabs: bool  # between the cells, which may then hold spaces
    defining_line: int  # the first that is so wide
    last_cells: frozenset[str]  # of the rows seen, by which a row is known from a comment
    has_comments: bool
    is_numbered: bool
    is_quoted: bool = False  # every text is, as R writes them
    titles: tuple[str, ...] = ()
    title_line: int = 0

    @classmethod
    def of(cls, text: str, first_line: int) -> Self | None:
        """None if the text has no row."""
        lines = [
            match
            for match in islice(LINE.finditer(text), SAMPLE_ROWS)
            if "-DOCSTART-" not in match[0] and not SURE_COMMENT.match(match[0])
        ]
        # A token may be # or a space, but such lines are no sure guide.
        rows = [match for match in lines if match[0][0] not in "# \t"]
        rows = rows or [match for match in lines if match[0][0] != "#"] or lines
        if not rows:
            return None
        texts = [row[0] for row in rows]
        if is_quoted := all(map(has_quoted_ends, texts)):
            texts = list(map(unquoted, texts))
        cells, has_tabs = split_alike(texts)
        widths = list(map(len, cells))
        ((width, _),) = Counter(widths).most_common(1)
        titles = cells[0] if is_header(cells[0], width, cells[1:]) else ()
        last_cells = frozenset(row[-1] for row in cells)
        openers = [m[0] for m in lines if m[0][0] == "#" and opens_sequence(text, m.start())]
        starts = sum(opens_sequence(text, match.start()) for match in lines) if openers else 0

        def line_of(row: int) -> int:
            return first_line + text.count("\n", 0, rows[row].start())

        return cls(
            width,
            has_tabs,
            line_of(widths.index(width)),
            last_cells,
            2 * sum(line.split()[-1] not in last_cells for line in openers) > starts > 1,
            len(rows) > 1 and all(row[0].isdigit() for row in cells[bool(titles) :]) and width > 1,
            is_quoted,
            tuple(titles),
            line_of(0) if titles else 0,
        )

    def parse(self, text: str, first_line: int) -> Sequences:
        if "\ufeff" in text:
            text = JOINED_FILE.sub("", text)
        if (before := self.title_line - first_line) >= 0:
            lines = text.split("\n", before + 1)
            text = "\n".join(lines[:before] + [""] * (len(lines) > before) + lines[before + 1 :])
        if self.is_quoted:
            text = unquoted(text)
        return columns.parse(utf8(text), self.width, self.has_tabs, self.is_comment)

    def is_comment(self, line: str, fits: bool, opens: bool) -> bool:
        """For a line that starts with #. In CoNLL-2000, and in tweets, that can be a token."""
        if SURE_COMMENT.match(line):
            return True
        if (
            self.width > 1
            and line.split()[-1] in self.last_cells
            and (fits or not self.is_numbered)
        ):
            return False
        return self.is_numbered or (opens and (not fits or (self.has_comments and self.width > 1)))

    @property
    def advice(self) -> str:
        return (
            f"; every row needs as many as line {self.defining_line}, separated by spaces or tabs"
        )


def has_quoted_ends(line: str) -> bool:
    """Whether its last cell is in quotes, and another is too. Numbers are often left without."""
    return line.rstrip().endswith('"') and len(QUOTED.findall(line)) > 1


def unquoted(text: str) -> str:
    return QUOTED.sub(lambda cell: cell[1].replace('""', '"').replace('\\"', '"'), text)


def opens_sequence(text: str, start: int) -> bool:
    """Whether the line that starts here is the first, or comes after an empty one."""
    return not text[text.rfind("\n", 0, max(start - 1, 0)) + 1 : start].strip()


def split_alike(lines: list[str]) -> tuple[list[list[str]], bool]:
    """Each line's cells, and whether tabs separate them."""
    at_blanks = list(map(FIELD.findall, lines))
    if 4 * sum("\t" in line.strip(" \t") for line in lines) < 3 * len(lines):
        return at_blanks, False
    if not any(" " in line or "\t\t" in line for line in lines):
        return at_blanks, True
    at_tabs = [[cell.strip(" ") for cell in TAB_FIELD.findall(line)] for line in lines]
    exactly = [[cell.strip(" ") for cell in line.rstrip(" \t").split("\t")] for line in lines]
    (blank_width, blank_count), (tab_width, tab_count), (_, exact_count) = (
        Counter(map(len, rows)).most_common(1)[0] for rows in (at_blanks, at_tabs, exactly)
    )
    if blank_width != tab_width and 10 * blank_count >= 9 * len(lines):
        return at_blanks, False  # as in "He PRP<tab>B-NP"
    return exactly if exact_count > tab_count else at_tabs, True


def is_header(row: list[str], width: int, others: list[list[str]]) -> bool:
    """It names a token and a label, and that name is no label of another row."""
    titles = [cell.lower() for cell in row]
    labels = [k for k, title in enumerate(titles) if LABEL_TITLE.fullmatch(title)]
    return (
        len(row) == width
        and bool(others and labels)
        and not TOKEN_TITLES.isdisjoint(titles)
        and not any(other[k : k + 1] == [row[k]] for other in others for k in labels)
    )
