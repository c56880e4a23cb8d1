from contrastive.testing import Conformance
from contrastive_example import ExampleBackend


class TestExample(Conformance):
    backend = ExampleBackend()
