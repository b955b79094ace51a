"""Text files in the encodings that people save them in."""

import pytest

from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.streams import open_text

ENGLISH = "The people of this town have always said that they would do better.\n"
FAR_BEYOND_A_SAMPLE = ENGLISH * 5000


def read(tmp_path, content, encoding=None):
    path = tmp_path / "d.txt"
    path.write_bytes(content)
    with open_text(path, encoding) as stream:
        return stream.read()


@pytest.mark.parametrize("start", ["", FAR_BEYOND_A_SAMPLE], ids=["early", "late"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Сегодня хорошая погода и мы идём гулять\n", "cp1251"),
        ("今日はとても良い天気ですね\n", "cp932"),
        ("Děkuji, zboží přišlo včas a všechno běží, jak má. Určitě doporučuji.\n", "cp1250"),
        ("Perché è così difficile trovare un buon caffè in città?\n", "cp1252"),
    ],
    ids=["Russian", "Japanese", "Czech", "Italian"],
)
def test_a_code_page_is_found_and_named(tmp_path, caplog, start, text, encoding):
    content = start + text * 10
    assert read(tmp_path, content.encode(encoding)) == content
    assert "is not UTF-8, and is read as" in caplog.text


@pytest.mark.parametrize(
    "word", ["naïve", "£5", "à la", "œuvre", "\u2014 très âgé", "Perché è così", "„groß“"]
)
def test_a_lone_western_word_in_english_text_is_read_rightly(tmp_path, caplog, word):
    content = f"{FAR_BEYOND_A_SAMPLE}They called it {word} at the time.\n"
    assert read(tmp_path, content.encode("cp1252")) == content
    assert "is not UTF-8, and is read as" in caplog.text


@pytest.mark.parametrize("end", ["", "é", FAR_BEYOND_A_SAMPLE + "é"], ids=["ascii", "early", "late"])
@pytest.mark.parametrize(
    "start",
    ["", '<meta charset="iso-8859-1">', "\x1b$B$3$s\x1b(B", "a+AGEAYgBj-b", "nul\0here", "%PDF-1", "Ã©"],
)
def test_valid_utf_8_is_read_as_such_whatever_it_looks_like(tmp_path, caplog, start, end):
    assert read(tmp_path, (start + end).encode()) == start + end
    assert not caplog.text


def test_a_character_may_straddle_two_blocks_of_one_long_line(tmp_path):
    content = "a" * (2**17 - 1) + "é"
    assert read(tmp_path, content.encode()) == content


@pytest.mark.parametrize(
    ("word", "encoding"), [("привет", "cp1251"), ("café", "mac_roman"), ("była", "cp1250")]
)
def test_a_word_too_short_to_tell_gets_a_warning_and_a_stated_encoding_holds(
    tmp_path, caplog, word, encoding
):
    content = ENGLISH + word
    assert read(tmp_path, content.encode(encoding), encoding) == content
    assert not caplog.text
    read(tmp_path, content.encode(encoding))
    assert "Set 'encoding'" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_byte_order_mark_is_no_part_of_the_text(tmp_path, encoding):
    content = "\ufeffcafé".encode(encoding)
    assert read(tmp_path, content) == "café"
    assert read(tmp_path, content, encoding) == "café"


@pytest.mark.parametrize(("start", "line"), [("café\n", 2), ("it\u2019s ", 1)])
def test_a_stray_byte_in_utf_8_gets_a_warning_or_if_that_is_stated_an_error(tmp_path, caplog, start, line):
    content = (ENGLISH.strip() + start).encode() + b"caf\xe9 again\n"
    read(tmp_path, content)
    assert "Set 'encoding'" in caplog.text
    with pytest.raises(DpsizeError, match=f"Line {line} .* Set 'encoding'"):
        read(tmp_path, content, "utf-8")
