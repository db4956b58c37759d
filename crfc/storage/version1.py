"""Format 1 as a special case of the current header. Its arrays have the same names."""

from typing import Any

from crfc.features.regex import from_version_1
from crfc.features.tokeniser import Tokeniser
from crfc.schemes import PREFIXED_SCHEMES

type Header = dict[str, Any]

FIELDS = ("input", "label_fields", "tokeniser", "preset", "patterns", "history", "dictionaries")
LATER_FIELDS = ("buckets", "layers", "stacking", "packed")


def upgraded(old: Header) -> Header:
    new = {name: old[name] for name in (*FIELDS[:-1], *LATER_FIELDS) if name in old}
    lists = {
        part: {"names": names, "anchor": 0, "has_prefixes": True}
        for part, names in dict(old["dictionaries"]).items()
    }
    new["input"] = with_new_expressions(old["input"])
    if old["tokeniser"] is not None:
        new["tokeniser"] = Tokeniser(old["tokeniser"]).store().header
    new["sources"] = [{"kind": "terms", **lists["terms"]}] if "terms" in lists else []
    new["forced"] = lists.get("forced")
    if "stacking" in old:
        new["stacking"] = with_new_expressions(old["stacking"], "lines")
    return new


def with_new_expressions(entry: Header, field: str = "template") -> Header:
    """Format 1 read every regular expression as Wapiti does."""
    entry = dict(entry)
    if isinstance(entry.get(field), str):
        entry[field] = from_version_1(entry[field])
    if entry.get("beside"):
        entry["beside"] = with_new_expressions(entry["beside"])
    return entry


def downgraded(new: Header) -> Header | None:
    """None unless format 1 holds the same model. Old files then keep their fingerprints."""
    parts = {source["kind"]: source for source in new["sources"]} | {"forced": new["forced"]}
    lists = {name: parts[name]["names"] for name in ("terms", "forced") if parts.get(name)}
    fields = new | {
        "tokeniser": new["tokeniser"] and new["tokeniser"]["name"],
        "dictionaries": lists,
    }
    old = {name: fields[name] for name in (*FIELDS, *LATER_FIELDS) if name in fields}
    for layer in new["layers"]:
        if layer["scheme"] not in (None, *PREFIXED_SCHEMES) or "temperature" in layer:
            return None
    try:
        return old if upgraded(old) == new else None
    except ValueError:  # an expression that only the new syntax allows
        return None
