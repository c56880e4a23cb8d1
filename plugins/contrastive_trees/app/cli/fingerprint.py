"""What must be the same for a run to go on where another stopped."""

from importlib.metadata import version

from contrastive_trees.app.outputs.journal import Run
from contrastive_trees.app.reports.provenance import Arguments, TableExplainer, digest_of

_FREE = {"output", "report", "jobs", "resume", "group_by", "as_json", "details", "trust"}
"""These change no record. An option that is not listed here has to stay as it was."""
_FLAGS = {
    "id_column": "--id",
    "alternatives": "-n",
    "options": "--option",
    "class_names": "--class-name",
}
_OF_THE_MODEL = ("target", "depth")
_OF_THE_DATA = ("encoding", "sheet", "id_column", "drop", "categorical", "missing", "decimal")


def fingerprint(explainer: TableExplainer, arguments: Arguments, rows: range) -> Run:
    run = {
        "the version of contrastive": version("contrastive-explain"),
        "the model": digest_of(arguments["model"]),
        "the policy": "".join(map(digest_of, [arguments["policy"], *explainer.policy.model_files])),
        "the command": "advise" if arguments["advises"] else "explain",
        "the data": explainer.digest,
        "the version of scikit-learn": "" if arguments["model"] else version("scikit-learn"),
    }
    for key, value in sorted({**arguments, "rows": rows}.items()):
        if key not in {*_FREE, "model", "data", "policy", "advises"}:
            part = (
                "model" if key in _OF_THE_MODEL else "data" if key in _OF_THE_DATA else "question"
            )
            flag = _FLAGS.get(key, f"--{key.replace('_', '-')}")
            run[f"the {part} ({flag})"] = repr(value)
    return run
