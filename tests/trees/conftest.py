import pytest
from sklearn.ensemble import RandomForestClassifier

from contrastive_trees import Explainer


@pytest.fixture(scope="session", autouse=True)
def compiled_search():
    """Or else, on a fresh machine, a word about compiling would join some test's output."""
    model = RandomForestClassifier(2, bootstrap=False).fit([[0], [1]], [0, 1])
    Explainer(model).explain([0], kind="counterfactual")
