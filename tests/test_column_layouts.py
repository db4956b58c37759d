"""Column files and lines of words, in the layouts that people have."""

import json
from pathlib import Path

import pytest

import crfc
from crfc.cli import main
from crfc.corpus.entities import entities_of
from crfc.formats import sources

WORDS = ["Take zorvex forte for dry cough", "No fever after melotab today", "Stop zorvex now"]
TAGS = ["O B-Drug I-Drug O B-Sign I-Sign", "O B-Sign O B-Drug O", "O B-Drug O"]
SENTENCES, LABELS = [x.split() for x in WORDS], [x.split() for x in TAGS]
ROWS = [[(word,) for word in sentence] for sentence in SENTENCES]
NAMES = ["O", "B-Drug", "I-Drug", "B-Sign", "I-Sign"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(text, name="data.txt"):
    Path(name).write_text(text, newline="")
    return name


def read(text, name="data.txt", **options):
    return crfc.read(write(text, name), **options)


def laid_out(row, before="", gap="\n", copies=1):
    """`row` and `before` are formats for each token and each sentence."""
    sentences = []
    for s, (words, tags) in enumerate(zip(SENTENCES * copies, LABELS * copies, strict=True), 1):
        lines, at = [before.format(s=s, text=" ".join(words))], 0
        for n, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
            cells = {"word": word, "tag": tag, "number": NAMES.index(tag), "s": s, "n": n}
            lines.append(row.format(**cells, zero=n - 1, start=at, end=at + len(word)) + "\n")
            at += len(word) + 1
        sentences.append("".join(lines))
    return gap.join(sentences)


def found(corpus):
    return [(entity.text, entity.label) for row in entities_of(corpus) for entity in row]


LAYOUTS = {
    "label first": laid_out("{tag}\t{word}"),
    "numbered": laid_out("{n}\t{word}\t{tag}"),
    "numbered from 0": laid_out("{zero} {word} {tag}"),
    "numbered, with no gaps": laid_out("{n}\t{word}\t{tag}", gap=""),
    "sentence numbers": laid_out("{s} {word} {tag}"),
    "sentence numbers, with no gaps": laid_out("s{s} {word} {tag}", gap=""),
    "both numbers": laid_out("{s}\t{n}\t{word}\t{tag}"),
    "offsets": laid_out("{tag}\t{start}\t{end}\t{word}"),
    "positions": laid_out("{s}-{n}\t{start}-{end}\t{word}\t{tag}"),
    "numbers from a spreadsheet": laid_out("{n}.0\t{word}\t{tag}"),
    "a damaged number": laid_out("{n}\t{word}\t{tag}").replace("1\tNo", "#REF!\tNo"),
    "language": laid_out("en:{word}\t{tag}"),
    "idle columns": laid_out("{n}\t{word}\t{tag}\t-\t-", "# text = {text}\n"),
    "probabilities": laid_out("{word}\t{tag}\t0.9{n}"),
    "ids": laid_out("{word}\t{tag}", "# sent_id = {s}\n"),
    "ids, with no gaps": laid_out("{word} {tag}", "# sent_id = {s}\n", gap=""),
    "comments as wide as rows": laid_out("{word} {tag}", "# s{s}\n"),
    "sources": laid_out("{n}\t{word}\t{tag}", "#\tnews.example vom {s}\t[2005]\t\n"),
    "documents": laid_out("{word}\t{tag}", "###MEDLINE:{s}\n\n"),
    "document starts, label first": "O\t-DOCSTART-\n\n" + laid_out("{tag}\t{word}"),
    "header": "word\ttag\n" + laid_out("{word}\t{tag}"),
    "header apart": "\nID Token NER\n\n" + laid_out("{n} {word} {tag}"),
}


@pytest.mark.parametrize("name", ["data.txt", "data.tsv"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_read_alike(layout, name):
    text = LAYOUTS[layout]
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        corpus = read(saved, name)
        assert (corpus.sequences, corpus.labels) == (ROWS, LABELS)
        assert corpus.notes


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.crfc"
    crfc.train(SENTENCES * 3, LABELS * 3).save(path)
    return str(path)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_model_sees_the_tokens(layout, model):
    source = write(LAYOUTS[layout])
    assert crfc.evaluate(crfc.Tagger.load(model), source).f1 == 1
    assert main(["tag", model, source, "-o", "out.txt"]) == 0
    before, after = (
        [line.split() for line in Path(name).read_text().split("\n") if line]
        for name in (source, "out.txt")
    )
    assert [row[: len(old)] for row, old in zip(after, before, strict=True)] == before
    added = [row[-1] for row, old in zip(after, before, strict=True) if row != old]
    assert added[-14:] == " ".join(TAGS).split()


@pytest.mark.parametrize("row", ["{n}\t{word}", "en:{word}"])
def test_tagging_a_file_without_labels(row, model):
    write(laid_out(row, "# sent_id = {s}\n"), "data.conll")
    assert main(["tag", model, "data.conll", "-o", "out.conll"]) == 0
    corpus = crfc.read("out.conll")
    assert (corpus.sequences, corpus.labels, corpus.ids) == (ROWS, LABELS, ["1", "2", "3"])


@pytest.mark.parametrize(("row", "column"), [("{n} {word} {tag}", 1), ("en:{word} {tag}", 0)])
def test_a_template_sees_the_columns_as_written(row, column):
    corpus = read(laid_out(row, copies=3))
    tagger = crfc.train(corpus, template=f"U:%x[0,{column}]\nB")
    assert f"U:{'en:' * (not column)}zorvex" in tagger.attributes()
    assert crfc.evaluate(tagger, "data.txt").f1 == 1
    assert tagger.tag_batch(corpus[:3]) == LABELS
    tagger.save("model.crfc")
    assert main(["tag", "model.crfc", "data.txt", "-o", "out.txt"]) == 0
    rows = [line.split() for line in Path("out.txt").read_text().split("\n") if line]
    assert all(row[-1] == row[-2] for row in rows)


def test_the_layout_holds_for_every_block(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_SIZE", 1)
    text = "word\ttag\n" + laid_out("{word}\t{tag}", "# newdoc\n# sent_id = {s}\n", copies=1500)
    corpus = read(text + "\n# sent_id = last\nleft knee\tB-Body Part\n", "data.conll")
    assert corpus[:-1].labels == LABELS * 1500 and corpus[-1] == ([("left knee",)], ["B-Body Part"])
    assert corpus.ids[-2:] == ["4500", "last"] and len(corpus.document_offsets) == 4501
    line = text.count("\n") + 3
    with pytest.raises(crfc.DataError, match=f"line {line}: the label '0'"):
        read(text + "\na\tO\nb\t0\n", "data.conll")


def test_ids_and_documents():
    text = (
        "# newdoc id = d1\n# sent_id = a 1\nx _ _ O\n\n# id b\tdomain=en\ny _ _ B-X\n\n"
        "# newdoc\n# id = c\nz _ _ O\n"
    )
    corpus = read(text)
    assert corpus.ids == ["a 1", "b", "c"] and corpus.places[1] == "data.txt, line 6"
    assert [(each.id, len(each)) for each in corpus.documents()] == [("d1", 2), ("c", 1)]


@pytest.mark.parametrize("token", ["#", "#flu", "#id", "#=", "##ing"])
def test_a_hash_can_open_a_sentence(token):
    text = f"{token} O\nb O\n\n{token} B-X\nb O\n{token} O\n"
    assert [rows[0] for rows in read(text).sequences] == [(token,)] * 2
    with pytest.raises(crfc.DataError, match="line 1: expected 3 columns"):
        read(f"{token} O\nb NN O\nc NN B-X\n")


def test_numbers_can_be_tokens():
    assert read("1 O\n2 B-X\n3 O\n").sequences == [[("1",), ("2",), ("3",)]]
    assert read("5 CD O\n12 CD B-X\n7 CD O\n").sequences[0][0] == ("5", "CD")
    assert read("w0 O\nw1 B-X\nw2 O\n").sequences[0][0] == ("w0",)


def test_cells_between_tabs():
    corpus = read("left knee\tNN\tB-Body Part\n\t\tO\nof\t\tO\nNew  York\t\tNNP\tB-LOC \n")
    assert corpus.sequences == [[("left knee", "NN"), (" ", ""), ("of", ""), ("New  York", "NNP")]]
    assert corpus.labels == [["B-Body Part", "O", "O", "B-LOC"]]
    assert read("left knee\tB-Body Part\n\nright arm\tB-Body Part\nis\tO\n")[0][1] == [
        "B-Body Part"
    ]
    assert read("服 O\n O\n甲 B-药\n").sequences == [[("服",), (" ",), ("甲",)]]
    assert read("He PRP\tB-NP\nruns VBZ\tO\n").sequences == [[("He", "PRP"), ("runs", "VBZ")]]
    with pytest.raises(crfc.DataError, match="line 2: expected 2 columns, found 1"):
        read("a\tO\nb\t\nc\tB-X\n")


def test_cells_in_quotes():
    corpus = read('"word"\t"tag"\n"a b"\t"B-X"\n""""\t"O"\n"\\""\t"O"\n', "data.conll")
    assert corpus[0] == ([("a b",), ('"',), ('"',)], ["B-X", "O", "O"])
    assert read('" "\n" "\n').labels == [['"', '"']]


def test_characters_with_positions():
    corpus = read("口0\tB-Sign\n疮1\tI-Sign\n30\tO\n天0\tO\n")
    assert corpus.sequences == [[("口",), ("疮",), ("3",), ("天",)]]
    assert crfc.read("data.txt", column=0).sequences[0][0] == ("口0",)


def test_a_slip_does_not_hide_labels_that_come_first():
    with pytest.raises(crfc.DataError, match="line 3: the label 'BSign'"):
        read("O Take\nB-Sign rash\nBSign fever\nO x\nO y\n")


def test_labels_are_sought_where_they_may_be():
    with pytest.raises(crfc.DataError, match=r"line 1: .*--label-column 1 or --label-column 2"):
        read(laid_out("{word} {tag} NN"))
    for column, expected in ((1, LABELS[0]), (2, ["NN"] * 6)):
        tagger = crfc.train(crfc.read("data.txt", label_column=column))
        assert tagger.tag(crfc.read("data.txt", label_column=column).sequences[0]) == expected
        assert crfc.evaluate(tagger, "data.txt").accuracy == 1
    corpus = read("Word NER POS\n" + laid_out("{word} {tag} NN"), label_column="ner", column="word")
    assert (corpus.sequences, corpus.labels) == (ROWS, LABELS)


def test_inner_entities_in_a_second_column_are_a_layer():
    text = laid_out("{n}\t{word}\t{tag}\tO").replace("cough\tI-Sign\tO", "cough\tI-Sign\tB-Sign")
    corpus = read(text)
    assert corpus.sequences == ROWS
    assert found(corpus)[:3] == [("zorvex forte", "Drug"), ("dry cough", "Sign"), ("cough", "Sign")]
    assert crfc.train(corpus).layers == 2


@pytest.mark.parametrize("second", ["{tag}", "{tag}-fine"])
def test_a_second_list_of_labels_is_no_input(second):
    text = laid_out(f"{{word}} {second} {{tag}}").replace("O-fine", "O")
    for options in ({}, {"label_column": 1}, {"label_column": 2}):
        with pytest.raises(crfc.DataError, match=r"line 1: .*--column 0 .*--label-column 1,2"):
            read(text, **options)
    assert len(read(text, label_column=[1, 2]).labels[0][0]) == 2
    for column, width in (([0], 1), ([0, 1], 2)):
        corpus = read(text, column=column)
        assert len(corpus.sequences[0][0]) == width
        assert crfc.evaluate(crfc.train(corpus + corpus), "data.txt").f1 == 1


def test_chunks_and_dictionary_matches_are_input():
    assert read("EU NNP B-NP B-ORG\n. . O O\n").labels == [["B-ORG", "O"]]
    matches = laid_out("{word} O {tag}").replace("zorvex O", "zorvex B-Drug")
    assert read(matches).sequences[0][1] == ("zorvex", "B-Drug")


def test_labels_as_numbers():
    text = laid_out("{word} {number}") + "\nand 0\nso 0\n"
    with pytest.raises(crfc.DataError, match=r"line 1: .*--label-names"):
        read(text)
    assert read(text, label_names=NAMES).labels[:3] == LABELS
    assert read(text, label_names="0,1,2,3,4").labels[2] == ["0", "1", "0"]
    with pytest.raises(crfc.DataError, match="line 6: the label '4' is not a number from 0 to 3"):
        read(text, label_names=NAMES[:4])
    assert read("a 0\nb 0\nc 1\n").labels == [["0", "0", "1"]]


@pytest.mark.parametrize("name", ["data.txt", "data.tsv", "data.iob"])
@pytest.mark.parametrize(
    "text",
    [
        *(
            "".join(
                " ".join(map(form.format, *pair, strict=True)) + "\n"
                for pair in zip(SENTENCES, LABELS, strict=True)
            )
            for form in ("{}/{}", "{}|{}")
        ),
        *(
            "".join(map(form.format, WORDS, TAGS, strict=True))
            for form in ("{}\t{}\n", "{} ||| {}\n\n", "BOS {} EOS\tO {} order\n", "7\t{}\t{}\tx\n")
        ),
        "text_a\tlabel\n"
        + "".join(map("{}\t{}\n".format, WORDS, TAGS, strict=True)).replace(" ", "\2"),
    ],
    ids=["slashes", "bars", "tab", "three bars", "atis", "ids", "paddle"],
)
def test_a_sequence_on_each_line(text, name, model):
    corpus = read(text, name)
    assert (corpus.sequences, corpus.labels) == (ROWS, LABELS)
    assert main(["tag", model, name, "-o", "out.jsonl"]) == 0
    assert json.loads(Path("out.jsonl").read_text().split("\n")[2])["tokens"] == SENTENCES[2]
    with pytest.raises(crfc.DataError, match=r"line \d, token 2: the label 'BSign'"):
        read(text.replace("B-Sign", "BSign").replace("BSign", "B-Sign", 1), name)


def test_words_with_several_tags():
    corpus = read("Take|VB|O a|b|NN|B-X ||SYM|O\nNo|DT|O 1|CD|O 2|CD|O 3|CD|O\n" + "a|DT|O " * 20)
    assert corpus[0] == ([("Take", "VB"), ("a|b", "NN"), ("|", "SYM")], ["O", "B-X", "O"])
    assert read("The_DT big_dog_NN ._.\nIt_PRP ran_VBD\n").sequences[0][1] == ("big_dog",)


def test_phrases_are_entities_of_raw_text():
    corpus = read("因/o 有关/o 中国/ns 北京/ns 的/o\n今日复查未见异常/o\n")
    assert corpus.sequences == ["因有关中国北京的", "今日复查未见异常"]
    assert [entity[:3] for entity in corpus.labels[0]] == [(3, 5, "ns"), (5, 7, "ns")]
    assert read("他/r 哈哈/o 笑/v 了/u\n人/n 哗哗/o\n").labels[1] == ["n", "o"]
    assert found(read("Ann/PER Lee/PER ran/O\nso/O did/O\n")) == [("Ann Lee", "PER")]


def test_parallel_files():
    write("\n".join(TAGS) + "\n\n", "seq.out")
    corpus = read("\r\n".join(WORDS), "seq.in", labels="seq.out")
    assert (corpus.sequences, corpus.labels) == (ROWS, LABELS)
    corpus = read(laid_out("{word}"), "a.tsv", labels=write(laid_out("{tag}"), "b.tsv"))
    assert (corpus.sequences, corpus.labels) == (ROWS, LABELS)
    assert found(read("左 膝痛\n", labels=write("1 2 2 0\n", "b"), label_names="O,B-X,I-X")) == [
        ("左   膝", "X")
    ]
    with pytest.raises(crfc.DataError, match=r"line 2: there are 4 words, but 5 labels in seq.out"):
        read("\n".join(WORDS).replace("No ", ""), labels="seq.out")
    with pytest.raises(crfc.DataError, match=r"seq.out, line 3: data.txt has no line for this"):
        read("\n".join(WORDS[:2]), labels="seq.out")
    with pytest.raises(crfc.DataError, match="--labels"):
        crfc.read("seq.in")


def test_a_line_may_have_its_labels_before_its_words():
    corpus = crfc.read(write("".join(map("{}\t{}\n".format, TAGS * 3, WORDS * 3, strict=True))))
    assert (corpus.sequences, corpus.labels) == (ROWS * 3, LABELS * 3)
