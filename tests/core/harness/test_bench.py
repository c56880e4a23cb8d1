from support import BIRD, CONFIGS


def test_a_suite_with_json_and_a_plot(cli, write, tmp_path):
    suite = write("S.SUITE.TOML", f'problems = ["{BIRD}"]\nbackends = ["auto", "asp"]\nrepeats = 2')
    outcome = cli("bench", suite, "--json", "--plot", tmp_path / "p.svg")
    assert outcome.code == 0
    assert {name: total["proved"] for name, total in outcome.json["backends"].items()} == {
        "auto": 1,
        "asp": 1,
    }
    assert all(run["size"] == 7 and run["peak_mib"] > 1 for run in outcome.json["runs"])
    assert "problems proved" in (tmp_path / "p.svg").read_text()


def test_a_folder(cli):
    assert "24/24" in cli("bench", CONFIGS / "paper", "--backend", "sat", "--repeats", 1).out


def test_a_wrong_answer_is_not_counted(cli, write):
    outcome = cli(
        "bench", write("p.toml", BIRD.read_text().replace("size = 7", "size = 6")), "--json"
    )
    assert (outcome.code, outcome.json["backends"]["sat"]["proved"]) == (4, 0)


def test_a_bad_suite(cli, write):
    assert "did you mean 'repeats'" in cli("bench", write("s.suite.toml", "repeat = 2")).err
