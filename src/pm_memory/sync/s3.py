"""A prefix in an S3-compatible bucket as a remote, set up as for any other AWS tool."""

import hashlib
from base64 import b64encode
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

from pm_memory.errors import PmError
from pm_memory.sync import segments
from pm_memory.sync.segments import Fetched, Remote, Segment, failed

_AT_ONCE = 8
_ADVICE = "Check the bucket, your AWS credentials and, for other providers, AWS_ENDPOINT_URL."


class Bucket:
    kind = "s3"
    leftovers = "The bucket's old object versions, replicas and backups"

    def __init__(self, bucket: str, prefix: str) -> None:
        try:
            import boto3
            from botocore.config import Config
        except ImportError:
            raise PmError(
                "S3_MISSING", "S3 needs boto3. Install pm again with its `s3` extra."
            ) from None
        self.label = self.identity = f"s3://{bucket}/{prefix}".rstrip("/")
        self.sources: Sequence[Remote] = ()
        self._bucket = bucket
        self._prefix = f"{prefix}/".lstrip("/")
        # Many compatible servers refuse the checksums that boto3 adds.
        config = Config(
            connect_timeout=10,
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with self._coded():
            self._client = boto3.session.Session().client("s3", config=config)
        self._client.meta.events.register("before-parse.s3.ListObjectsV2", self._require_listing)
        # The same bucket name at another provider is another place.
        self.address = f"{self.identity} at {self._client.meta.endpoint_url}"

    def names(self) -> set[str]:
        with self._coded():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix, Delimiter="/"
            )
            keys = (entry["Key"] for page in pages for entry in page.get("Contents", ()))
            return {key.removeprefix(self._prefix) for key in keys}

    def _require_listing(self, response_dict: dict[str, Any], **_: Any) -> None:
        """boto3 would read a web page as an empty listing, or as an internal error."""
        body = response_dict["body"]
        is_gateway_error = response_dict["status_code"] > 500  # which boto3 tries again
        if not (b"ListBucketResult" in body or b"<Error" in body or is_gateway_error):
            raise self._not_s3()

    def read(self, names: Sequence[str]) -> Iterator[Fetched]:
        with self._coded(), ThreadPoolExecutor(_AT_ONCE) as pool:
            return iter(list(zip(names, pool.map(self._get, names), strict=True)))

    def publish(
        self, added: Sequence[Segment], removed: Collection[str], *, erase: bool = True
    ) -> None:
        with self._coded(), ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(self._put, added))
            for name in removed:
                self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    def _get(self, name: str) -> bytes | PmError | None:
        try:
            found = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)
        except self._client.exceptions.NoSuchKey:
            return None
        with closing(found["Body"]) as body:
            if found["ContentLength"] > segments.MAX_BYTES:
                return segments.unreadable()
            return bytes(body.read())

    def _put(self, segment: Segment) -> None:
        key = self._prefix + segment.name
        data = segment.data
        # A bucket with Object Lock needs a checksum, and this is the one that every server knows.
        md5 = b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        reply = self._client.put_object(Bucket=self._bucket, Key=key, Body=data, ContentMD5=md5)
        if "ETag" not in reply:
            raise self._not_s3()

    def _not_s3(self) -> PmError:
        reason = "the server does not answer as S3 does. It may be a web console or a login page"
        return failed(self.label, reason, _ADVICE)

    @contextmanager
    def _coded(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.parsers import ResponseParserError

        try:
            yield
        except ResponseParserError:
            raise self._not_s3() from None
        except ClientError as error:  # the server's own message can quote the access key
            code = error.response.get("Error", {}).get("Code", "an error")
            raise failed(self.label, f"the server answered {code}", _ADVICE) from None
        except (BotoCoreError, ValueError) as error:  # ValueError: a malformed endpoint
            raise failed(self.label, str(error), _ADVICE) from None
