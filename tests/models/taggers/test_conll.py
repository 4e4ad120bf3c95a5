import pytest

from ime.errors import ImeError
from ime.models.taggers.conll import ConllColumns, is_conll_file, read_conll

DEFAULT_COLUMNS = ConllColumns()
CLEAN = "张三\tB-PER\n在\tO\n北京\tB-LOC\n\n#\tO\n好\tO\n"
SENTENCES = [(("张三", "在", "北京"), ("B-PER", "O", "B-LOC")), (("#", "好"), ("O", "O"))]
EQUIVALENT_TEXTS = {
    "clean": CLEAN,
    "bom-and-crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "spaces": CLEAN.replace("\t", "   ").rstrip(),
    "commas": CLEAN.replace("\t", ",").replace("\n\n", "\n,\n"),
    "semicolons-and-quotes": CLEAN.replace("\t", ";").replace("北京", '"北京"'),
    "trailing-tabs": CLEAN.replace("\n", "\t\t\n"),
    "one-line-with-a-space": CLEAN.replace("在\t", "在 "),
    "header": "tag,word,note\nB-PER,张三,a\nO,在,b\nB-LOC,北京,c\n\nO,#,d\nO,好,e\n",
    "title-and-header": "My tagged text\n\nWord\tTag\n" + CLEAN,
    "docstart-and-comment": "-DOCSTART-\t-X-\n\n\n# text = 张三在北京\n" + CLEAN + "\n\n",
}
CONLLU_ROWS = "1-2 du _ _|1 de de ADP|2 le le DET|2.1 est _ _|3 vin vin NOUN|4 . . PUNCT"
CONLLU = "# sent_id = 1\n" + "".join(
    "\t".join(row.split() + ["_"] * 6) + "\n" for row in CONLLU_ROWS.split("|")
)


def write_file(directory, text):
    (directory / "a.txt").write_bytes(text.encode())
    return directory / "a.txt"


@pytest.mark.parametrize("layout", EQUIVALENT_TEXTS)
def test_read_conll_returns_same_sentences_for_each_layout(tmp_path, layout):
    sentences = read_conll(write_file(tmp_path, EQUIVALENT_TEXTS[layout]), DEFAULT_COLUMNS)
    assert [(sentence.words, sentence.tags) for sentence in sentences] == SENTENCES


def test_read_conll_returns_forms_and_upos_tags_of_conllu(tmp_path):
    (sentence,) = read_conll(write_file(tmp_path, CONLLU), DEFAULT_COLUMNS)
    assert sentence.words == ("de", "le", "vin", ".")
    assert sentence.tags == ("ADP", "DET", "NOUN", "PUNCT")


@pytest.mark.parametrize(
    "text", [*EQUIVALENT_TEXTS.values(), CONLLU], ids=[*EQUIVALENT_TEXTS, "conllu"]
)
def test_is_conll_file_accepts_each_layout(tmp_path, text):
    assert is_conll_file(write_file(tmp_path, text), "utf-8")


@pytest.mark.parametrize(
    "text",
    [
        "今天天气很好。\n我们去公园。\n",
        "今天 天气 很 好\n" * 9,
        "你好,世界\n早上好,朋友们\n",
        "1\t这家店的菜很好吃\n0\t再也不来了\n",
    ],
)
def test_is_conll_file_rejects_running_text(tmp_path, text):
    assert not is_conll_file(write_file(tmp_path, text), "utf-8")


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("", DEFAULT_COLUMNS, "no sentences"),
        ("a\nb\n", DEFAULT_COLUMNS, "a word and its tag"),
        (CLEAN + "lost\n", DEFAULT_COLUMNS, "a.txt:7: expected 2 columns, got 1"),
        (CLEAN, ConllColumns(tag=3), "no column 3"),
        (CLEAN, ConllColumns(features=(2,)), "column 2 cannot be both the tag and an input"),
        ("a\tO\n" * 5001, DEFAULT_COLUMNS, "blank line after each sentence"),
        ("a\tO\n\n" * 30, DEFAULT_COLUMNS, "after every token"),
        ("a - O\nb - O\n", ConllColumns(predicate=2), "must mark one predicate"),
        ("a a O\nb - O\nc c O\n", ConllColumns(predicate=2), "must mark one predicate"),
    ],
    ids=range(9),
)
def test_read_conll_names_cause_when_file_is_invalid(tmp_path, text, columns, message):
    with pytest.raises(ImeError, match=message):
        read_conll(write_file(tmp_path, text), columns)
