from hypothesis import given
from hypothesis import strategies as st
from sentx_utils.training.batches import batches_by_length


@given(st.lists(st.integers(0, 80), max_size=60), st.integers(1, 20), st.booleans())
def test_every_row_is_in_one_batch_of_at_most_the_size(lengths, size, tight):
    batches = list(batches_by_length(lengths, size, "Test", tight))
    assert sorted(row for rows in batches for row in rows) == list(range(len(lengths)))
    assert all(1 <= len(rows) <= size for rows in batches)


def test_a_tight_batch_ends_before_it_needs_much_padding():
    lengths = [10, 40, 10, 10, 10]  # beside the long row, each short one needs 30 of padding
    assert list(batches_by_length(lengths, 8, "Test")) == [[1, 0, 2, 3, 4]]
    assert list(batches_by_length(lengths, 8, "Test", tight=True)) == [[1, 0, 2], [3, 4]]
