import bz2
import gzip
import io
import lzma
import os
import zipfile

import pytest

from jaxteach import InputError, TeachingWarning
from jaxteach.host.files.packed import read_unpacked
from jaxteach.host.files.text import decode, parse_json, parse_toml, read_text


def log(*skills, rows=60):
    lines = (f"p{row // 6},{skills[row % len(skills)]},{row % 2}\n" for row in range(rows))
    return "learner,skill,correct\n" + "".join(lines)


WESTERN = [
    *("géométrie", "Zoë", "créé", "cœur", "calcul à trous", "Größen", "Übung", "año", "¿qué es?"),
    *("ação", "ääni", "élève", "déjà"),
    *("frações", "João", "brøk", "Åsa", "Þórður", "Jyväskylä", "più", "m²", "90°", "it’s", "5 €"),
]
LEGACY = {
    "cp1251": ("сложение дробей", "деление столбиком"),
    "cp1253": ("κλάσματα", "γεωμετρία", "εξισώσεις"),
    "cp932": ("分数のたし算", "わり算", "面積"),
    "gb18030": ("分数加法", "除法", "几何图形"),
    "cp949": ("분수의 덧셈", "나눗셈", "방정식"),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    "text",
    ["a\n", log("é"), log("ÃÂ©¿é", "∑±×÷", "\x1b[1mжa中ق"), "# coding: cp1251\n" + log("é", "ü")],
    ids=["plain", "accent", "messy", "declares another"],
)
def test_utf_8_is_never_taken_for_anything_else(text, encoding):
    assert decode(text.replace("\n", "\r\n").encode(encoding)) == (text, None)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("skill", ["area", "géométrie", "дроби", "分数"])
def test_wider_unicode_is_read_and_named(skill, encoding):
    assert decode(log(skill).encode(encoding)) == (
        log(skill),
        f"the file was read as {encoding.upper()}",
    )


@pytest.mark.parametrize("rows", [1, 5, 60])
def test_western_names_survive_in_short_files(rows):
    for name in WESTERN:
        text, note = decode(log(name, rows=rows).encode("cp1252"))
        assert (text, "read as cp1252" in note) == (log(name, rows=rows), True)


@pytest.mark.parametrize("encoding", LEGACY)
def test_other_scripts_are_detected(encoding):
    text, note = decode(log(*LEGACY[encoding]).encode(encoding))
    assert (text, f"read as {encoding}" in note) == (log(*LEGACY[encoding]), True)


def test_a_late_accent_is_read_and_shown():
    late = log("area", rows=20_000) + "p,moitiés,1\n" + log("area")
    assert decode(late.encode("latin-1")) == (
        late,
        "line 20002 is not UTF-8, so the whole file was read as cp1252, as in 'moitiés'",
    )


def test_a_mixed_file_names_its_first_line_that_is_not_utf_8():
    mixed = log("Brüche").encode() + log("Brüche").encode("cp1252")
    assert decode(mixed)[1].startswith("line 63 is not UTF-8")
    with pytest.raises(InputError, match="line 63 is not utf-8"):
        decode(mixed, "utf-8")


def test_a_given_encoding_is_obeyed_without_a_note():
    assert decode(log("kąty").encode("iso8859-2"), "latin2") == (log("kąty"), None)
    assert decode(log("é").encode("utf-8-sig"), "utf-8") == (log("é"), None)
    for unknown in ("ansi", "hex", "", 1252):
        with pytest.raises(InputError, match="unknown encoding"):
            decode(b"a", unknown)


def test_a_nul_character_is_located():
    with pytest.raises(InputError, match="not text: line 62 holds a NUL"):
        decode(log("area").encode() + b"p,a\0,1\n")
    with pytest.raises(InputError, match="not utf-8 text: line 1"):
        decode(log("area").encode("utf-16-le"), "utf-8")


def test_a_pipe_is_read_with_a_warning():
    out, into = os.pipe()
    with os.fdopen(out), pytest.warns(TeachingWarning, match="cp1252, as in 'unités'"):  # noqa: PT031
        os.write(into, "unités {x}".encode("cp1252"))
        os.close(into)
        assert read_text(f"/dev/fd/{out}", 100) == "unités {x}"


@pytest.mark.parametrize(
    ("parse", "text", "message"),
    [
        (parse_json, '{"a": [1,\n 2, ]}', "line 2.*a trailing comma"),
        (parse_json, '{"a": 1,\n}', "a trailing comma"),
        (parse_json, '{\n// the cost\n"a": 1}', "line 2.*a comment"),
        (parse_json, '{"a": 1 /* one */}', "a comment"),
        (parse_json, "# mine\n{}", "line 1.*a comment"),
        (parse_json, '{"a":\u00a01}', r"no-break space \(U\+00A0\)"),
        (parse_json, "{“a”: 1}", "left double quotation mark"),
        (parse_toml, "[run]\nseeds\u00a0= 3", "line 2.*no-break space"),
        (parse_toml, "seeds =\u00a03", "no-break space"),
        (parse_toml, "lam = [1,\n\u202f2]", "narrow no-break space"),
        (parse_toml, "seeds = 3\u200b", "zero width space"),
    ],
)
def test_the_cause_of_a_syntax_error_is_named(parse, text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


def zipped(data, names=("logs/", "logs/log.csv", "__MACOSX/logs/._log.csv")):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data if "log.csv" in name and "._" not in name else b"")
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_a_compressed_file_is_unpacked_within_the_limit(pack, tmp_path):
    path, data = tmp_path / "log", log("area", rows=600).encode()
    path.write_bytes(packed := pack(data))
    assert read_unpacked(path, len(data)) == data
    with pytest.raises(InputError, match="the limit"):
        read_unpacked(path, len(data) - 1)
    path.write_bytes(packed[: len(packed) // 2])
    with pytest.raises(InputError, match="damaged"):
        read_unpacked(path, len(data))


def test_an_archive_of_several_files_is_refused(tmp_path):
    (tmp_path / "logs.zip").write_bytes(zipped(b"a", ["log.csv", "old-log.csv"]))
    with pytest.raises(InputError, match="holds 2 files"):
        read_unpacked(tmp_path / "logs.zip", 1000)
