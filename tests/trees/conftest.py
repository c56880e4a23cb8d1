import signal

import pytest
from sklearn.ensemble import RandomForestClassifier

from contrastive_trees import Explainer


@pytest.fixture(scope="session", autouse=True)
def compiled_search():
    """Or else, on a fresh machine, a word about compiling would join some test's output."""
    model = RandomForestClassifier(2, bootstrap=False).fit([[0], [1]], [0, 1])
    Explainer(model).explain([0], kind="counterfactual")


@pytest.fixture(autouse=True)
def ctrl_c_still_reaches_python():
    """OR-Tools, with which optbinning fits, resets the handler, and SIGINT then kills."""
    yield
    signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))
