"""Bytes to text and back."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_server.text import decode

CODE = "def total(items):\n    return sum(item.price for item in items)\n\n\n" * 40


@pytest.mark.parametrize("code", ["x = 1\n", CODE], ids=["short", "long"])
@pytest.mark.parametrize(
    ("encoding", "comment"),
    [
        *(("cp1252", words) for words in ("café", "Grüße aus Köln", "25°C", "£5", "não são ações")),
        ("cp1251", "Считает сумму всех элементов"),
        ("cp932", "リストの合計を計算します"),
        ("euc_jp", "リストの合計を計算します"),
        ("gb18030", "计算列表中所有元素的总和"),
        ("big5", "計算列表中所有元素的總和"),
        ("cp949", "목록의 합계를 계산합니다"),
        ("utf-16", "né"),
        ("utf-32", "né"),
    ],
)
def test_older_encodings_are_read_as_their_authors_meant(encoding, comment, code):
    text = f"{code}# {comment}\n{code}"
    file = decode(data := text.encode(encoding))
    assert file.text == text and file.encode(file.text) == data


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from([b"\x92", b"\xe2\x82", b"\xff", b"a\n", "é".encode(), "\U0010fe92".encode()]))
)
def test_stray_bytes_leave_a_file_utf8_and_come_back(pieces):
    heading = "# " + "ü" * 2 * (len(pieces) + 1) + "\n"
    file = decode(data := heading.encode() + b"".join(pieces))
    stored = msgspec.json.decode(msgspec.json.encode(file.text))
    assert stored.startswith(heading) and file.encode(stored + "日本") == data + "日本".encode()


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"a\0b", b"\xff\xfe\0\0\0\0\0\0"])
def test_binary_files_are_not_text(data):
    with pytest.raises(UnicodeError):
        decode(data)
