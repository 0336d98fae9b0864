"""Bedrock's runtime. boto3 finds the credentials and the endpoint, and signs.

Its own HTTP client would hold a thread for each call, which Ctrl-C could not end, and would read an answer of any
size. So the signed request goes out through aiohttp.
"""

import asyncio
import os
import ssl
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

import aiohttp
import boto3
import botocore.config
import botocore.session
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials, RefreshableCredentials
from botocore.exceptions import BotoCoreError, ClientError
from botocore.httpsession import ProxyConfiguration, get_cert_path
from botocore.utils import get_environ_proxies
from yarl import URL

from sandtable_adapters.models.address import Address
from sandtable_adapters.models.failures import connection_failure
from sandtable_adapters.models.formats.base import EncodedRequest
from sandtable_adapters.models.formats.messages import API_VERSION
from sandtable_adapters.models.remote import CONNECT_TIMEOUT, read_answer
from sandtable_engine.errors import FatalError
from sandtable_spec.settings import setting

_JSON = {"Content-Type": "application/json", "Accept": "application/json"}
_CREDENTIAL_ERRORS = (BotoCoreError, ClientError)


class AwsTransport:
    """A connection to Bedrock, with a bearer key or with signed requests.

    Mantle is Bedrock's second endpoint, which speaks Anthropic's own Messages API.
    """

    def __init__(self, address: Address, region: str, profile: str | None, is_mantle: bool = False) -> None:
        self.secrets: Sequence[str] = ()
        self._region = region
        self._service = "bedrock-mantle" if is_mantle else "bedrock"
        self._is_mantle = is_mantle
        self._credentials: Credentials | None = None
        key = None
        # A profile that was asked for wins over a key that happens to be in the environment.
        if address.key_was_named or not profile:
            key = address.key()
        self._headers = dict(_JSON)
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._headers |= address.login
        core = botocore.session.Session()
        try:
            session = boto3.Session(botocore_session=core, profile_name=profile, region_name=region)
            if not (key or address.is_own):
                self._credentials = _credentials_of(session)
            unsigned = botocore.config.Config(signature_version=botocore.UNSIGNED)
            base = address.base
            if is_mantle and not base:
                base = f"https://bedrock-mantle.{region}.api.aws/anthropic"
            self._base = base or session.client("bedrock-runtime", config=unsigned).meta.endpoint_url
            bundle = core.get_config_variable("ca_bundle") or os.environ.get("REQUESTS_CA_BUNDLE")  # as boto3 does
            trust = ssl.create_default_context(cafile=bundle or get_cert_path(True))
        except (*_CREDENTIAL_ERRORS, OSError, ValueError) as error:
            raise FatalError(f"cannot use the AWS settings: {error}") from None
        self._query = f"?{urlencode(address.query)}" if address.query else ""
        self._proxy = ProxyConfiguration(get_environ_proxies(self._base)).proxy_url_for(self._base)
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=trust),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT),
        )

    async def post(self, encoded: EncodedRequest) -> Any:
        url = self._base.rstrip("/") + encoded.format.path + self._query
        body = encoded.body()
        headers = self._headers
        if self._credentials:
            headers = await self._signed(self._credentials, url, body)
        if self._is_mantle:
            headers = {**headers, **encoded.format.headers, "anthropic-version": API_VERSION}
        try:
            async with self._http.post(
                URL(url, encoded=True), data=body, headers=headers, allow_redirects=False, proxy=self._proxy
            ) as response:
                return await read_answer(response.status, response.headers, response.content.iter_any())
        except aiohttp.ClientError as error:
            raise connection_failure(error) from None

    async def aclose(self) -> None:
        await self._http.close()

    async def _signed(self, credentials: Credentials, url: str, body: bytes) -> dict[str, str]:
        try:
            if isinstance(credentials, RefreshableCredentials) and credentials.refresh_needed():
                frozen = await asyncio.to_thread(credentials.get_frozen_credentials)
            else:
                frozen = credentials.get_frozen_credentials()
        except (*_CREDENTIAL_ERRORS, RuntimeError) as error:
            raise FatalError(f"has AWS credentials that could not be renewed: {error}") from None
        self.secrets = [part for part in (frozen.access_key, frozen.secret_key, frozen.token) if part]
        request = AWSRequest("POST", url, headers=_JSON, data=body)
        SigV4Auth(frozen, self._service, self._region).add_auth(request)
        return dict(request.headers.items())


def _credentials_of(session: boto3.Session) -> Credentials:
    credentials = session.get_credentials()
    if credentials is None:
        fix = f"Give {setting('aws_profile')}, or set AWS_PROFILE or AWS_ACCESS_KEY_ID."
        raise FatalError(f"has no AWS credentials.\n  {fix}")
    credentials.get_frozen_credentials()  # an expired login shows only now
    return credentials
