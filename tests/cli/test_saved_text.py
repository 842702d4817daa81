"""Each language, as editors save it and as web pages spoil it."""

import pytest

import asmx

SAMPLES = {
    "att.asmx": '@section rodata {\n  s: str("hi")\n}\n@fn main {\n  @sub $-2, %eax ;; NOTE\n}\n',
    "intel.asmx": '@function main {\n  @sub $ebx, -2 ;; NOTE\n  @push "hi"\n  @system 3\n}\n',
    "gnu.s": '.data\ns: .ascii "hi"\n.text\n.globl main\nmain:\n  sub $-2, %eax # NOTE\n  ret\n',
    "bytecode.vvmc": "again:\n  DEC EAX ; NOTE\n  JNE again\n",
    "loop.b": "NOTE ++[->+++<]>.\n",
}
SAVED = {
    "from Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "with lone CR": lambda text: text.replace("\n", "\r"),
    "with tabs": lambda text: text.replace(" ", "\t"),
    "with no final newline": str.rstrip,
    "with any script": lambda text: text.replace("NOTE", "привет 你好 مرحبا 🚀 \u2028 \x85 it's \"a \\"),
    "in Latin-1": lambda text: text.replace("NOTE", "café").encode("latin-1"),
}
PASTED = [
    ('"hi"', "\u201chi\u201d", "U+201C"),
    ("-2", "\u22122", "U+2212"),
    (" ", "\xa0", "U+00A0"),
    (", ", "\uff0c", "U+FF0C"),
    ("EAX", "EAX\u200b", "U+200B"),
]


def built(name, text):
    if name.endswith(".vvmc"):
        return [line[:20].split() for line in asmx.compile(text, "listing", name=name).split("\n")]
    return asmx.compile(text, name=name)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_way_of_saving_changes_nothing(name):
    expected = built(name, SAMPLES[name])
    assert [way for way, save in SAVED.items() if built(name, save(SAMPLES[name])) != expected] == []


@pytest.mark.parametrize("name", [name for name in SAMPLES if not name.endswith(".b")])
def test_what_cannot_be_read_is_named(name):
    text = SAMPLES[name]
    spoiled = [(text.replace(plain, fancy), cause) for plain, fancy, cause in PASTED if plain in text]
    for source, cause in [*spoiled, (text.encode("utf-16"), "UTF-16")]:
        with pytest.raises(asmx.AsmxError) as caught:
            built(name, source)
        assert cause in str(caught.value)


def test_a_string_may_hold_any_character():
    with pytest.raises(asmx.AsmxError) as caught:
        asmx.compile('@include "a\u2014b.asmx"')
    assert "U+2014" not in str(caught.value)
