import numpy as np
from support.diagnostic_cases import any_batches, assert_close, peak_memory, remote  # noqa: F401
from support.effects_cases import each_case, model_of


@each_case
def test_measures_and_flags_match_r(case):
    model = model_of(case)
    assert_close(model.covratio(), case["covratio"])
    assert_close(model.dfbeta(), case["dfbeta"])
    table = model.influence_measures()
    assert_close(np.transpose([table[name] for name in table.columns[:-2]]), case["measures"])
    names = ["dfbetas"] * (len(table.columns) - 6) + table.columns[-6:-2]
    flags = [{name for name, flag in zip(names, row, strict=True) if flag} for row in case["flags"]]
    assert [set(text.split()) for text in table["flags"]] == flags
    assert table["influential"].tolist() == list(map(bool, flags))
