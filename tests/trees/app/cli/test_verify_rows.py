"""`verify --rows` on the certificate of a model."""

from sklearn.datasets import load_iris

ROW = ("iris", "--depth", 3, "--row", 60)


def test_a_faulty_table_of_rows_is_bad_input_and_no_rejection(cli, write, tmp_path):
    path = tmp_path / "cert.json"
    cli("explain", *ROW, "--certificate", path)
    header = ",".join(load_iris().feature_names)
    run = cli("verify", path, "--rows", write("rows.csv", f"{header}\n5,3,1.4,0.2\n"))
    assert run.code == 0 and run.out.startswith("Model 0, row 0: 'setosa' 1 ")
    for text, cause in (("a,b\n1,2\n", "petal"), (f'{header}\n"{"5" * 200_000}', "field limit")):
        run = cli("verify", path, "--rows", write("rows.csv", text))
        assert (run.code, run.out) == (2, "") and cause in run.err
