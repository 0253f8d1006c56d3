"""OAuth for /mcp. The SDK's handlers check the protocol; this adds the consent and the storage.

The SDK's own routes are not used, since they know no login and need client secrets in the clear.
"""

import math
import re
import secrets
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated
from urllib.parse import parse_qs, unquote, urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from mcp.server.auth.handlers.authorize import (
    AuthorizationErrorResponse,
    AuthorizationHandler,
    AuthorizationRequest,
)
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.json_response import PydanticJSONResponse
from mcp.server.auth.middleware.client_auth import ClientAuthenticator
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    RegistrationError,
    TokenError,
    construct_redirect_uri,
)
from mcp.server.auth.routes import build_metadata
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import (
    DEFAULT_GRANT_TYPES,
    OAuthClientInformationFull,
    OAuthToken,
    ProtectedResourceMetadata,
)
from pydantic import AnyHttpUrl, AnyUrl, ValidationError
from starlette.concurrency import run_in_threadpool

from lapel.system.loopback import is_loopback
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.accounts.grants import ACCESS_LIFETIME, Consent, Grant, Grants, TokenPair
from lapel_web import Account
from lapel_web.pages.csrf import FormText
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn, account_id
from lapel_web.pages.settings import Checkbox
from lapel_web.server.middleware import whole_body
from lapel_web.views.assistants import AssistantInfo

SCOPES = ["read", "write"]
MOST_REDIRECT_URIS = 10
LONGEST_REDIRECT_URI = 500
LONGEST_CLIENT_NAME = 80

_RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
_REGISTRATION = ClientRegistrationOptions(enabled=True)
_KEPT_METADATA = {
    *("client_id", "client_name", "redirect_uris"),
    *("grant_types", "token_endpoint_auth_method"),
}
_S256 = re.compile(r"[A-Za-z0-9_-]{43}")


@dataclass(frozen=True, slots=True)
class CloudAssistants:
    """The web app's `Assistants`."""

    directory: Directory
    public_url: str | None

    def issuer(self, request: Request) -> str:
        return _canonical(self.public_url or str(request.base_url))

    def resource(self, request: Request) -> str:
        return f"{self.issuer(request)}/mcp"

    def challenge(self, request: Request) -> str:
        return f'Bearer resource_metadata="{self.issuer(request)}{_RESOURCE_METADATA}/mcp"'

    def by_access_token(self, request: Request, token: str) -> Account | None:
        grant = self.directory.grants.by_access_token(token)
        if grant is None or grant.consent.resource != self.resource(request):
            return None
        name = f"{grant.consent.name} ({grant.consent.host})"
        return replace(
            self.directory.account(grant.account),
            may_write=grant.may_write,
            reader=self.directory.reads.assistant(grant.account, grant.id, name),
        )

    def of(self, account: Account) -> list[AssistantInfo]:
        return list(map(_info, self.directory.grants.of(self.directory.id_of(account.name))))


class _Client(OAuthClientInformationFull):
    def validate_scope(self, requested_scope: str | None) -> list[str] | None:
        """Unknown scopes, such as `offline_access`, are left out rather than refused."""
        return [each for each in (requested_scope or "").split() if each in SCOPES] or None


class _Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    """What the SDK's handlers call. One serves one request."""

    def __init__(self, grants: Grants, resource: str, address: str, client_secret: str) -> None:
        self._grants = grants
        self._resource = resource
        self._address = address
        self._client_secret = client_secret
        self.asked: _Asked | None = None
        """The authorization request, once it has been found valid."""

    def serves(self, resource: str | None) -> bool:
        """Clients name the endpoint or its host. Those of older specifications name nothing."""
        with suppress(ValidationError):
            return not resource or self._resource in (url := _canonical(resource), f"{url}/mcp")
        return False

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        uris = client_info.redirect_uris or []
        if not (0 < len(uris) <= MOST_REDIRECT_URIS and all(map(_is_safe_redirect, uris))):
            raise RegistrationError(
                "invalid_redirect_uri",
                f"Give 1 to {MOST_REDIRECT_URIS} addresses of at most {LONGEST_REDIRECT_URI} "
                "characters: https, or http on loopback, with no login and no fragment",
            )
        name = client_info.client_name or ""
        if len(name) > LONGEST_CLIENT_NAME or not name.isprintable():
            raise RegistrationError(
                "invalid_client_metadata",
                f"client_name has at most {LONGEST_CLIENT_NAME} printable characters",
            )
        client_info.scope = " ".join(SCOPES)
        client_info.grant_types = [g for g in DEFAULT_GRANT_TYPES if g in client_info.grant_types]
        metadata = client_info.model_dump_json(include=_KEPT_METADATA)
        id, secret = client_info.client_id, client_info.client_secret
        await run_in_threadpool(self._grants.clients.register, id, secret, metadata, self._address)

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        clients = self._grants.clients
        if (metadata := await run_in_threadpool(clients.metadata, client_id)) is None:
            return None
        client = _Client.model_validate_json(metadata)
        if client.token_endpoint_auth_method != "none":
            # The SDK compares this with the secret that was sent, and only its hash is stored.
            is_right = await run_in_threadpool(clients.has_secret, client_id, self._client_secret)
            client.client_secret = self._client_secret if is_right else secrets.token_hex(32)
        return client

    async def authorize(
        self, client: OAuthClientInformationFull, params: AuthorizationParams
    ) -> str:
        if not self.serves(params.resource):
            raise AuthorizeError("invalid_target", f"The resource here is {self._resource}")
        if not _S256.fullmatch(params.code_challenge):
            raise AuthorizeError("invalid_request", "code_challenge is no S256 challenge")
        host = params.redirect_uri.host or ""
        consent = Consent(
            name=(client.client_name or "").strip() or host,
            host=host,
            may_write="write" in (params.scopes or SCOPES),
            resource=self._resource,
            redirect_uri=str(params.redirect_uri),
            redirect_uri_was_given=params.redirect_uri_provided_explicitly,
            code_challenge=params.code_challenge,
        )
        self.asked = _Asked(client.client_id, consent, params.state)
        return "/authorize"  # never followed: the route shows the consent page instead

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        if (grant := await run_in_threadpool(self._grants.by_code, authorization_code)) is None:
            return None
        return AuthorizationCode(
            code=authorization_code,
            scopes=_scopes(grant.consent.may_write),
            expires_at=math.inf,  # `by_code` has checked it, by the directory's clock
            client_id=grant.client,
            code_challenge=grant.consent.code_challenge,
            redirect_uri=AnyUrl(grant.consent.redirect_uri),
            redirect_uri_provided_explicitly=grant.consent.redirect_uri_was_given,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        pair = await run_in_threadpool(self._grants.exchange, authorization_code.code)
        return _token_reply(pair, authorization_code.scopes)

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> RefreshToken | None:
        if (grant := await run_in_threadpool(self._grants.by_refresh_token, refresh_token)) is None:
            return None
        scopes = _scopes(grant.consent.may_write)
        return RefreshToken(token=refresh_token, client_id=grant.client, scopes=scopes)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        writes = "write" in scopes
        pair = await run_in_threadpool(self._grants.refresh, refresh_token.token, may_write=writes)
        return _token_reply(pair, _scopes(writes))

    async def load_access_token(self, token: str) -> AccessToken | None:
        if (grant := await run_in_threadpool(self._grants.by_access_token, token)) is None:
            return None
        return AccessToken(token=token, client_id=grant.client, scopes=_scopes(grant.may_write))

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        grants = self._grants
        find = grants.by_access_token if isinstance(token, AccessToken) else grants.by_refresh_token
        if grant := await run_in_threadpool(find, token.token):
            await run_in_threadpool(grants.revoke, grant.account, grant.id)


@dataclass(frozen=True, slots=True)
class _Asked:
    client: str
    consent: Consent
    """The most that the owner can allow."""
    state: str | None


def _assistants(request: Request) -> CloudAssistants:
    assistants: CloudAssistants = request.app.state.assistants
    return assistants


async def _provider(request: Request) -> _Provider:
    assistants, address = _assistants(request), request.client.host if request.client else ""
    is_token_request = request.url.path in ("/token", "/revoke")
    secret = await _client_secret(request) if is_token_request else ""
    return _Provider(assistants.directory.grants, assistants.resource(request), address, secret)


Provider = Annotated[_Provider, Depends(_provider)]

router = APIRouter(include_in_schema=False)


@router.get(_RESOURCE_METADATA)
@router.get(f"{_RESOURCE_METADATA}/mcp")
def resource_metadata(request: Request) -> Response:
    assistants = _assistants(request)
    metadata = {
        "resource": assistants.resource(request),
        "authorization_servers": [assistants.issuer(request)],
        "scopes_supported": SCOPES,
        "resource_name": "Lapel",
    }
    return PydanticJSONResponse(ProtectedResourceMetadata.model_validate(metadata))


@router.get("/.well-known/oauth-authorization-server")
def server_metadata(request: Request) -> Response:
    issuer = _assistants(request).issuer(request)
    built = build_metadata(AnyHttpUrl(issuer), None, _REGISTRATION, RevocationOptions(enabled=True))
    own = {
        "issuer": issuer,  # with no final slash, since clients compare it as text
        "scopes_supported": SCOPES,
        "authorization_response_iss_parameter_supported": True,
    }
    return JSONResponse(built.model_dump(mode="json", exclude_none=True) | own)


@router.post("/register")
async def register(request: Request, provider: Provider) -> Response:
    await whole_body(request)
    return await RegistrationHandler(provider, _REGISTRATION).handle(request)


@router.post("/token")
async def token(request: Request, provider: Provider) -> Response:
    if not all(provider.serves(str(each)) for each in (await request.form()).getlist("resource")):
        refusal = {"error": "invalid_target", "error_description": "That resource is not here"}
        return JSONResponse(refusal, 400)
    response: Response = await TokenHandler(provider, ClientAuthenticator(provider)).handle(request)
    return response


@router.post("/revoke")
async def revoke(request: Request, provider: Provider) -> Response:
    return await RevocationHandler(provider, ClientAuthenticator(provider)).handle(request)


async def _checked(request: Request, provider: Provider) -> _Asked | Response:
    """The authorization request in the query or the form, or else the page that refuses it."""
    answer = await AuthorizationHandler(provider).handle(request)
    return provider.asked or _refusal(answer, _assistants(request).issuer(request))


Checked = Annotated[_Asked | Response, Depends(_checked)]


@router.get("/authorize")
def consent_page(request: Request, user: LoggedIn, asked: Checked) -> Response:
    if isinstance(asked, Response):
        return asked
    query = request.query_params
    return render(
        "consent",
        user=user,
        consent=asked.consent,
        is_local=_is_local(asked.consent.host),
        fields={name: query[name] for name in AuthorizationRequest.model_fields if name in query},
    )


@router.post("/authorize")
def decide(
    request: Request,
    user: CsrfChecked,
    asked: Checked,
    answer: FormText = "",
    may_write: Checkbox = False,
) -> Response:
    if isinstance(asked, Response):
        return asked
    assistants, consent = _assistants(request), asked.consent
    consent.may_write &= may_write
    outcome = {"error": "access_denied"}
    if answer == "allow":
        account = account_id(request, user)
        outcome = {"code": assistants.directory.grants.allow(account, asked.client, consent)}
    address = construct_redirect_uri(
        consent.redirect_uri, **outcome, state=asked.state, iss=assistants.issuer(request)
    )
    # A page that moves on, since the pages' `form-action` keeps a redirect from leaving the site.
    return render("consent_answer", address=address, host=consent.host, problem="")


@router.post("/settings/assistants/revoke")
def revoke_by_form(request: Request, user: CsrfChecked, id: FormText = "") -> Response:
    _assistants(request).directory.grants.revoke(account_id(request, user), id)
    return RedirectResponse("/settings?done=disconnected#main", 303)


def _refusal(answer: Response, issuer: str) -> Response:
    """The SDK's error as a page. Anyone can register an address, so it is only a link."""
    if location := answer.headers.get("location"):
        parts = urlsplit(location)
        problem = parse_qs(parts.query).get("error_description", ["It is not valid"])[-1]
        address = construct_redirect_uri(location, iss=issuer)
        return render("consent_answer", 400, address=address, host=parts.hostname, problem=problem)
    error = AuthorizationErrorResponse.model_validate_json(bytes(answer.body))
    return render("consent_answer", 400, address="", host="", problem=error.error_description)


async def _client_secret(request: Request) -> str:
    """The secret that a client sent, in the form or by Basic authentication."""
    if sent := (await request.form()).get("client_secret"):
        return str(sent)
    with suppress(ValueError):
        login = b64decode(request.headers.get("authorization", "").removeprefix("Basic "))
        return unquote(login.decode().partition(":")[2])
    return ""


def _token_reply(pair: TokenPair | None, scopes: Sequence[str]) -> OAuthToken:
    if pair is None:
        raise TokenError("invalid_grant", "That was used before, or has been revoked")
    return OAuthToken(
        access_token=pair.access,
        refresh_token=pair.refresh,
        expires_in=int(ACCESS_LIFETIME.total_seconds()),
        scope=" ".join(scopes),
    )


def _is_safe_redirect(uri: AnyUrl) -> bool:
    is_private = uri.scheme == "https" or (uri.scheme == "http" and _is_local(uri.host or ""))
    is_plain = uri.fragment is None and not (uri.username or uri.password)
    return is_private and is_plain and len(str(uri)) <= LONGEST_REDIRECT_URI


def _is_local(host: str) -> bool:
    return is_loopback(host.strip("[]"))


def _canonical(url: str) -> str:
    return str(AnyHttpUrl(url)).rstrip("/")


def _scopes(may_write: bool) -> list[str]:
    return SCOPES if may_write else ["read"]


def _info(grant: Grant) -> AssistantInfo:
    consent = grant.consent
    return AssistantInfo(grant.id, consent.name, consent.host, consent.may_write, grant.granted)
