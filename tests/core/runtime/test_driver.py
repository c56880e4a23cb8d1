"""One rule for disagreement and time-outs, whether the work is a problem or a function."""

import pytest

from contrastive import BackendError, Driver, InputError, Problem, is_unchecked

SOLVABLE = Problem("separator", "a & b", "~a & ~b")


def test_a_cross_check_names_all_who_proved_it():
    driver = Driver(["sat", "asp"], crosscheck=True)
    result = driver.solve(SOLVABLE)
    assert sorted(result.checked_by) == ["asp", "sat", "verifier"]
    assert (sorted(driver.proved_by), driver.notes) == (["asp", "sat"], [])


def test_a_backend_that_never_started_is_not_named():
    driver = Driver(["sat", "asp"], crosscheck=True)
    assert driver.solve(Problem("separator", "a", "a")).checked_by == ["referee"]
    assert (driver.proved_by, driver.notes) == (["referee"], [])


def test_a_guess_that_meets_the_initial_bound_is_the_referees_proof():
    instance = " & ".join(f"x{number}" for number in range(70))
    result = Driver().solve(Problem("counterfactual", "x0", instance=instance))
    assert result.checked_by == ["referee", "verifier"]


def test_one_backend_is_no_cross_check():
    with pytest.raises(InputError, match="needs two backends"):
        Driver("sat", crosscheck=True).solve(SOLVABLE)


def test_a_function_is_repeated_only_in_a_cross_check():
    alone = Driver()
    alone.confirm("the size", "first", 1, "second", lambda _: 2)
    assert alone.proved_by == ["first"]
    checking = Driver(crosscheck=True)
    checking.confirm("the size", "first", 1, "second", lambda _: 1)
    assert checking.proved_by == ["first", "second"]
    with pytest.raises(BackendError, match="disagree: for the size, first has 1, but second has 2"):
        checking.confirm("the size", "first", 1, "second", lambda _: 2)


def test_time_outs_give_one_note_and_no_credit():
    def late(_name):
        raise TimeoutError

    driver = Driver(crosscheck=True)
    for search in (lambda _: 1, late, late):
        driver.confirm("the size", "first", 1, "second", search)
    assert driver.notes == ["the cross-check is not complete: 'second' ran out of time"]
    assert is_unchecked(driver.notes)
    assert driver.proved_by == ["first"]
