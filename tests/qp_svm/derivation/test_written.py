import json
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qp_svm import BadInput, Problem
from qp_svm.derivation.algebra import Real
from qp_svm.derivation.marking import STEPS, read_work, template
from qp_svm.derivation.marking.reading.written import read_number

PROBLEM = Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("2", "2", "2"),
        ("2.", "2", "2"),
        ("−1/6", "-1/6", "-1/6"),
        (" - 1 / 6", "-1/6", "-1/6"),
        ("0.17", "0.165", "0.175"),
        ("0.170", "0.1695", "0.1705"),
        ("-.5", "-0.55", "-0.45"),
        ("0.0", "-0.05", "0.05"),
        ("1.7e-1", "0.165", "0.175"),
        ("1.2E3", "1150", "1250"),
        ("1e3", "1000", "1000"),
        ("0.0e9", "0", "0"),
        ("sqrt(9/4)", "3/2", "3/2"),
        ("1/(2*√4)", "1/4", "1/4"),
        ("0.50000000000000000000", "0.499999999999999999995", "0.500000000000000000005"),
    ],
)
def test_what_a_written_number_stands_for(text, low, high):
    number = read_number(text).real
    assert (number.low, number.high) == (F(low), F(high))


@pytest.mark.parametrize("text", ["2*sqrt(5)/5", "2√5/5", "2/√5", "sqrt(4/5)", "2 / sqrt(5)"])
def test_roots_are_exact(text):
    number = read_number(text).real
    assert number.low**2 < F(4, 5) < number.high**2
    assert number.high - number.low < F(1, 10**70)


@pytest.mark.parametrize(
    "text",
    [
        "1 1/2",
        "1/2√2",
        "1/0",
        "1/0.0",
        "--1",
        "1,500,000",
        "2\\frac{1}{2}",
        "±2",
        "nan",
        "1e999999999",
        "1e200",
        "1.2.3",
        "√-1",
        "*2",
        "٣",
        "9" * 5000,
        "(" * 2000,
    ],
)
def test_unclear_numbers_are_refused(text):
    with pytest.raises(BadInput):
        read_number(text)


@seeded
@given(st.fractions(-1000, 1000, max_denominator=10**6))
def test_a_programs_float_stands_for_the_fraction_that_it_rounds(value):
    assert read_number(repr(float(value))).real.meets(Real.of(value))


def test_json_numbers_keep_their_written_places():
    work = read_work(PROBLEM, '{"w": [0.50, 0.500], "b": -2}')
    assert [x.high - x.low for x in work.reals("w")] == [F(1, 100), F(1, 1000)]
    assert work.reals("b")[0].is_rational


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (template(PROBLEM), "nothing to mark"),
        ("{}", "nothing to mark"),
        ('{"alpha": [], "_name": "Ada"}', "nothing to mark"),
        ("", "nothing to mark"),
        ('{"b": -2, "w": [0.5, 0.', "not JSON at line 1"),
        ("[1]", "names no step"),
        ('{"b": ' + "[" * 100_000, "too deep"),
        (b"PK\x03\x04\x14\x00\x00\x00", "not plain text"),
        ('{"alhpa": [1, 0, 1]}', "did you mean alpha"),
        ('{"alpha": [1, 1]}', "3 numbers"),
        ('{"alpha": [1, null, 1]}', "entry 2: it is blank"),
        ('{"b": true}', "a number"),
        ('{"b": NaN}', "words or symbols"),
        ('{"b": "inf"}', "finite"),
        ('{"gram": [1, 2, 3]}', "gram: row 1"),
        ('{"support_vectors": [0, 2]}', "from 1 to 3"),
        ('{"support_vectors": [1, 1]}', "twice"),
        ('{"support_vectors": [[3, 3], [2, 1]]}', "support vector 2 matches no point"),
        ('{"format_version": 2, "b": 1}', "format_version"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        read_work(PROBLEM, text)


def test_support_vectors_may_be_named_by_their_coordinates():
    assert read_work(PROBLEM, '{"support_vectors": [[1, 1], [3.0, 3]]}').support == {0, 2}


def test_coordinates_too_short_to_be_roundings_name_no_row():
    problem = Problem([[0.01, 0.02], [0.123, 0.06]], [1, -1])
    assert read_work(problem, '{"support_vectors": [[0.01, 0.02], [0.12, 0.06]]}').support == {0, 1}
    with pytest.raises(BadInput, match="more digits"):
        read_work(problem, '{"support_vectors": [[0.0, 0.0], [0.1, 0.1]]}')


@pytest.mark.parametrize(
    ("key", "step"),
    [("b*", "b"), ("Bias", "b"), ("geometric margin", "margin"), ("marginWidth", "width")],
)
def test_a_step_has_its_usual_names(key, step):
    assert read_work(PROBLEM, json.dumps({key: 1})).steps == [step]


def test_a_byte_order_mark_is_no_fault():
    assert read_work(PROBLEM, '{"α": [1, 0, 1]}'.encode("utf-8-sig")).steps == ["alpha"]


leaves = (
    st.none()
    | st.booleans()
    | st.integers(-3, 5)
    | st.floats()
    | st.text("0123.e-/()√* ", max_size=8)
)
values = st.recursive(leaves, lambda inner: st.lists(inner, max_size=3), max_leaves=10)


@seeded
@given(st.dictionaries(st.sampled_from(list(STEPS)), values, max_size=2), st.integers(1, 120))
def test_any_file_gives_work_or_our_own_error(content, length):
    try:
        work = read_work(PROBLEM, json.dumps(content)[:length])
    except BadInput:
        return
    assert work.steps
    assert all(x.low <= x.high for step in work.numbers for x in work.reals(step))
