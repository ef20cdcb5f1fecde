from linmod.unique_names import unique_names, unused_name, unused_suffix


def test_a_taken_name_gets_the_first_free_number():
    assert unused_name("x", {"y"}) == "x"
    assert unused_name("x", {"x", "x.1", "x.3"}) == "x.2"


def test_a_suffix_is_free_for_all_the_names():
    assert unused_suffix(["fit", "lower"], {"fit", "lower.1"}) == ".2"


def test_a_repeat_never_displaces_a_given_name():
    assert unique_names(["x", "x", "x.1", "x"]) == ["x", "x.2", "x.1", "x.3"]
    assert unique_names(["x", "x"], separator="_") == ["x", "x_1"]


def test_unnamed_columns():
    assert unique_names(["", "a", ""], unnamed="X") == ["X", "a", "X.1"]
    assert unique_names(["", "X"], unnamed="X") == ["X.1", "X"]
