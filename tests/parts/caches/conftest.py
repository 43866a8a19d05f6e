import pytest

from tests.parts.caches.packages import Source


@pytest.fixture
def source():
    with Source() as serving:
        yield serving
