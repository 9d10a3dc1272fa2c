"""What each kind of check gives. JSON Schema has a file of its own."""

from fractions import Fraction

import pytest

from tests.scoring.making import evaluate

HALF = Fraction(1, 2)


@pytest.mark.parametrize(
    ("response", "share"),
    [
        ("# Open Risks", 1),
        ("###### open   RISKS: ##", 1),
        ("Open Risks\n---", 1),
        ("## 2.1. Open Risks", 1),
        ("## 3) **Open** `Risks`", 1),
        ("## Open&nbsp;Risks", 1),
        ('## <a id="r"></a>Open Risks', 1),
        ("intro\r\n\r\n## Open Risks\r\n", 1),
        ("---\ntitle: x\n---\n# Open Risks", 1),
        ("---\n\n# Open Risks\n\n---", 1),
        ("---\n## Open Risks\n\nNote: none.\n\n---\n## Plan", 1),
        ("\ufeff# Open Risks", 1),
        ("## ⚠️ Open Risks", 1),
        ("## 🧑‍🚒 2. Open Risks: 🔥", 1),
        ("## 2️⃣ Open Risks", 1),
        ("".join("  " * depth + "- a\n" for depth in range(10)) + "\n# Open Risks", 1),
        ("Open Risks", 0),
        ("**Open Risks**", 0),
        ("#Open Risks", 0),
        ("# No Open Risks", 0),
        ("```\n# Open Risks\n```", 0),
        ("    # Open Risks", 0),
        ("<!--\n# Open Risks\n-->", 0),
        ("---\n# Open Risks\ntitle: x\n---\ntext", 0),
        ("---\r\nOpen: x\r\n# Open Risks\r\n---\r\ntext", 0),
    ],
)
def test_section(response, share):
    assert evaluate({"kind": "section", "heading": "Open Risks"}, response).share == share


def test_section_level_and_words():
    response = "# Plan\none two\n## Steps\n- three\n\n```\nfour\n```\n<!-- not counted -->\n# Other\nfive"
    plan = {"kind": "section", "heading": "Plan"}
    assert evaluate(plan | {"level": 1, "min_words": 4}, response).share == 1
    assert evaluate(plan | {"min_words": 5}, response) == (0, ('section "Plan" has 4 words, fewer than 5',))
    assert evaluate(plan | {"level": 2}, response).share == 0


def test_numbering_and_emoji_that_the_rubric_gives_must_be_there():
    check = {"kind": "sections", "headings": ["1. Plan", "✅ Tests", "What's new"]}
    assert evaluate(check, "# 1. Plan\n# 2. ✅ Tests\n# What’s new").share == 1
    assert evaluate(check, "# 2. Plan\n# ❌ Tests\n# Whats new").share == 0


def test_sections_names_what_is_missing():
    check = {"kind": "sections", "headings": ["Pros and Cons", "Decision", "Q&A"]}
    assert evaluate(check, "# Q & A\n# Pros & Cons") == (Fraction(2, 3), ('no section "Decision"',))


@pytest.mark.parametrize(
    ("check", "response", "found"),
    [
        ({"text": "a.c"}, "a.c", True),
        ({"text": "a.c"}, "abc", False),
        ({"text": "été"}, "ÉTÉ", False),
        ({"text": "été", "ignore_case": True}, "ÉTÉ", True),
        ({"text": "a\nb"}, "a\r\nb", True),
        ({"text": "end"}, "\0\ud800 end", True),
        ({"pattern": r"\bTODO\b"}, "a TODO.", True),
        ({"pattern": r"\bTODO\b"}, "TODOS", False),
        ({"pattern": "^b$"}, "a\nb\nc", False),
        ({"pattern": "(?m)^b$"}, "a\r\nb\r\nc", True),
    ],
)
def test_contains_and_absent_are_opposites(check, response, found):
    assert evaluate({"kind": "contains", **check}, response).share == found
    assert evaluate({"kind": "absent", **check}, response).share == (not found)


def test_absent_says_where_and_stops_after_twenty():
    check = {"kind": "absent", "pattern": "T[A-Z]+"}
    assert evaluate(check, "é😀 TBD\n\nTODO").notes == ("line 1: TBD", "line 3: TODO")
    assert evaluate(check, "TBD\n" * 30).notes[-2:] == ("line 20: TBD", "and more")


@pytest.mark.parametrize(
    ("unit", "response", "length"),
    [
        ("words", " one\ttwo\n\nthree-four\u00a0five ", 4),
        ("characters", " é😀\ud800\n", 3),
        ("characters", "a\r\nb", 3),
        ("lines", "\na\r\n\r\nb\x0cc\n", 3),
    ],
)
def test_length_includes_both_bounds(unit, response, length):
    check = {"kind": "length", "unit": unit}
    assert evaluate(check | {"min": length, "max": length}, response).share == 1
    assert evaluate(check | {"min": length + 1}, response) == (0, (f"{length} {unit}, fewer than {length + 1}",))
    assert evaluate(check | {"max": length - 1}, response) == (0, (f"{length} {unit}, more than {length - 1}",))


@pytest.mark.parametrize(
    ("response", "share"),
    [
        ("No links.", 1),
        ("[a](https://example.com/#x) [b](other.md#y)", 1),
        ("[a](#) [b](#top)", 1),
        ("# What's `new`, in v1.2?\n[a](#whats-new-in-v12)", 1),
        ("# Pros & Cons\n[a](#pros--cons) [b](#Pros--Cons)", 1),
        ("# Café\n[a](#café) [b](#caf%C3%A9)", 1),
        ("# परिचय\n[a](#परिचय)", 1),
        ("# A\n# A\n[a](#a-1) [b](#a-2)", HALF),
        ('<a name="Here"></a>[a](#Here)\n\n<div id="there">\n</div>\n\n[b](#there)', 1),
        ("# A\n[a][one] [b][two]\n\n[one]: #a\n[two]: #b", HALF),
        ("| a |\n|---|\n| [b](#gone) |", 0),
        ("[text][gone]", 0),
        ("[text][]", 0),
        ("[**bold** `code`][gone]", 0),
        ("`[a](#gone)` `[a][b]`\n\n```\n[a](#gone)\n```", 1),
        ("matrix[i][j], and `matrix`[i]", 1),
        ("As shown [1][2].", 1),
        ("A claim.[^a][^b]", 1),
        (r"\[not\]\[a link\]", 1),
        ("- [ ] [a](https://example.com) [sic]", 1),
    ],
)
def test_links_resolve(response, share):
    assert evaluate({"kind": "links_resolve"}, response).share == share


@pytest.mark.parametrize(
    ("response", "share"),
    [
        ("No ids.", 1),
        ("## R-1 Speed\nSee R-1.", 1),
        ("1. **R-1**: fast\n2. [R-2] small\n\nSee R-1 and R-2.", 1),
        ("- [ ] R-1 fast\n- [x] R-2 small", 1),
        ("## 2.1 R-1", 1),
        ("| id | needs |\n|---|---|\n| R-1 | R-2 |", HALF),
        ("R-10: big. See R-1, R-1 and R-1.", HALF),
        ("See R-1.\n```\nR-1: in code\n```", 0),
    ],
)
def test_ids_defined(response, share):
    assert evaluate({"kind": "ids_defined", "pattern": "R-[0-9]+"}, response).share == share


@pytest.mark.parametrize(
    ("term", "response", "share"),
    [
        ("rate limit", "A RATE\n  limit.", 1),
        ("Straße", "STRASSE", 1),
        ("user's data", "the user’s data", 1),
        ("R1", "R10 and XR1", 0),
        ("R1", "R10, then (R1)", 1),
        ("R1", "_R1_", 1),
        ("C++", "in C++17", 1),
        ("C++", "in ObjC++", 0),
        (".NET", "ASP.NET", 1),
        ("a.c", "abc", 0),
        ("cafe", "cafe\u0301", 0),
        ("кот", "котёл", 0),
        ("कम", "कमी", 0),
        ("कम", "यह कम।", 1),
        ("退款", "申请退款流程", 1),
        ("API", "使用API接口", 1),
    ],
)
def test_coverage_counts_whole_words(term, response, share):
    assert evaluate({"kind": "coverage", "terms": [term]}, response).share == share


@pytest.mark.parametrize("listed", ['["red", 42]', "red; 42;", "red\r\n42\r\n", "red; RED; 42", ' ["red","42",""]'])
def test_coverage_of_a_field(listed):
    result = evaluate({"kind": "coverage", "field": "Must Have"}, "red", must_have=listed)
    assert result == (HALF, ("not mentioned: 42",))


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({}, "absent"),
        ({"terms": " "}, "absent"),
        ({"terms": "[]"}, "not 0"),
        ({"terms": "a;" * 1001}, "not 1,001"),
        ({"terms": '["a"'}, "not valid JSON"),
        ({"terms": '{"a": 1}'}, "not a list"),
        ({"terms": "[null]"}, "not a list"),
        ({"terms": "red, blue"}, "commas"),
    ],
)
def test_coverage_is_unevaluable_without_a_clear_list(metadata, cause):
    share, (note,) = evaluate({"kind": "coverage", "field": "terms"}, "red, blue", **metadata)
    assert share is None
    assert cause in note


def test_a_note_is_always_printable():
    result = evaluate({"kind": "coverage", "field": "terms"}, "x", terms=f'["\\ud800", "{"y" * 9999}"]')
    assert result.notes[0] == "not mentioned: \ufffd"
    assert len(result.notes[1]) == 240
