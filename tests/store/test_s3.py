import io

import pytest

from tests.support.server import Front
from tests.support.services import BUCKET
from wind.store.engines.s3 import Bucket
from wind.util.errors import Unavailable

LISTING = b"""<ListBucketResult><Contents><Key>a/old</Key><Size>1</Size>
<LastModified>2026-01-01T00:00:00Z</LastModified></Contents></ListBucketResult>"""


def error(status, code):
    return status, f"<Error><Code>{code}</Code></Error>".encode()


@pytest.fixture
def provider(monkeypatch):
    """Answers as the test says, for what SeaweedFS does otherwise than other providers."""
    with Front(None) as front:
        monkeypatch.setenv("AWS_ENDPOINT_URL", front.url)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "made-up")
        yield front


def test_a_missing_bucket_is_not_taken_for_a_missing_file(s3, monkeypatch):
    for name, value in s3.settings().items():
        monkeypatch.setenv(name, value)
    absent = Bucket("s3://absent/wind")

    with pytest.raises(FileNotFoundError):
        Bucket(f"s3://{BUCKET}/wind").open("a/b")
    for attempt in (absent.open, absent.clear):
        with pytest.raises(Unavailable, match="bucket does not exist"):
            attempt("a/b")


def test_writing_to_a_missing_bucket_says_so(provider):
    provider.answer = lambda method, path: error(404, "NoSuchBucket")

    with pytest.raises(Unavailable, match="bucket does not exist"):
        Bucket("s3://absent").put("a/b", io.BytesIO(b"x"))


@pytest.mark.parametrize("deleted", [(204, b""), error(404, "NoSuchKey")])
def test_deleting_needs_no_bulk_delete(provider, deleted):
    answers = {"GET": (200, LISTING), "POST": error(501, "NotImplemented"), "DELETE": deleted}
    provider.answer = lambda method, path: answers[method]

    Bucket("s3://traces").clear("a")

    assert provider.requests[-1][:2] == ("DELETE", "/traces/a/old")
