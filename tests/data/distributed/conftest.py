import pytest
from support.clusters import local_dask, local_spark


@pytest.fixture(scope="module")
def cluster():
    pytest.importorskip("distributed")
    with local_dask() as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with cluster.get_client() as client:
        yield client


@pytest.fixture(scope="module")
def spark():
    with local_spark() as session:
        yield session
