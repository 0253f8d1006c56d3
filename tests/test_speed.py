from tests.support.speed import KEPT, SLOW, TESTS


def test_the_lists_behind_fast_name_only_what_exists():
    for entry in (*SLOW, *KEPT):
        path, _, test = entry.partition("::")
        assert (TESTS / path).exists(), entry
        assert not test or f"def {test}(" in (TESTS / path).read_text("utf-8"), entry
