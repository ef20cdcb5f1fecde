import numpy as np
import polars as pl

from linmod import lm
from linmod.data.codes import encode_list, encode_series
from linmod.data.hashing import keys_of, lasting_keys_of
from linmod.data.text_levels import MOST_PLAIN_LEVELS, TextLevels

LABELS = ["", None, "é", *(f"id{number}" for number in range(MOST_PLAIN_LEVELS + 1)), "é"]


def test_a_long_dictionary_is_the_same_factor_without_its_strings():
    long, plain = encode_series(pl.Series(LABELS)), encode_list(LABELS)
    assert isinstance(long.levels, TextLevels)
    np.testing.assert_array_equal(keys_of(long), keys_of(plain))
    assert "_labels" not in vars(long.levels)
    np.testing.assert_array_equal(lasting_keys_of(long), lasting_keys_of(plain))
    np.testing.assert_array_equal(long.codes, plain.codes)
    assert long.levels == plain.levels


def test_padded_keys_in_a_file_are_tidied_however_many_there_are(tmp_path):
    count, random = MOST_PLAIN_LEVELS + 5, np.random.default_rng(0)
    keys = [f"id{number}" for number in range(count)]
    data = pl.DataFrame({"y": random.normal(size=count + 2), "key": [*keys, " id1", "id2 "]})
    data.write_csv(tmp_path / "data.csv")
    assert f"{count} clusters" in str(lm("y ~ 1", tmp_path / "data.csv", cluster="key").summary())
