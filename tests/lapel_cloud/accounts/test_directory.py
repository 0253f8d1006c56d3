from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from lapel import InputError, LockedError, NewerVersionError, NotFoundError
from lapel.store.keys import KeyFile
from lapel_cloud.accounts.directory import KEY_FILE_VARIABLE, PASSPHRASE_VARIABLE, Directory
from lapel_cloud.accounts.hubs import WRONG_CODES, TooManyCodesError, WrongCodeError
from lapel_cloud.accounts.scopes import CloudTokenScope
from tests.support.forensics import decrypted, files_under


class Clock:
    now = datetime(2026, 3, 2, tzinfo=UTC)

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def directory(data, clock):
    with Directory(data, clock=clock) as directory:
        directory.add_account("ana")
        yield directory


def link_code(directory):
    return directory.login_link("ana", "http://127.0.0.1").rpartition("/")[2]


def test_each_pass_serves_its_own_purpose_and_only_its_hash_is_kept(directory, data):
    token, link = directory.add_account("ben"), link_code(directory)
    session, code = directory.redeem(link_code(directory)), directory.invite("ana")
    grant = directory.hubs.pair(directory.invite("ana"), "here", 1)
    assert (directory.by_token(token).name, directory.by_session(session).name) == ("ben", "ana")
    for wrong in (link, session, code, grant.password, "", "\ud800"):
        assert directory.by_token(wrong) is None
    assert directory.by_session(token) is directory.redeem(token) is None
    pages = decrypted(data / "directory.db", KeyFile(data / "cloud.key").load().database)
    for secret in (token, link, session, code.replace("-", ""), grant.password):
        assert secret.lower().encode() not in pages


def test_links_work_once_and_sessions_end(directory, clock):
    link, late = link_code(directory), link_code(directory)
    session, other = directory.redeem(link), directory.redeem(link_code(directory))
    assert directory.redeem(link) is None
    directory.log_out(session)
    clock.now += timedelta(hours=2)
    assert directory.by_session(session) is directory.redeem(late) is None
    assert directory.by_session(other)
    clock.now += timedelta(days=30)
    assert directory.by_session(other) is None


def test_a_code_pairs_one_hub_however_it_is_typed(directory):
    code = directory.invite("ana").lower().replace("-", " ").replace("0", "o")
    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(directory.hubs.pair, code, "here", 1) for _ in range(4)]
    assert sum(isinstance(each.exception(), WrongCodeError) for each in tries) == 3
    assert sum(each.exception() is None for each in tries) == 1


def test_a_code_expires(directory, clock):
    code = directory.invite("ana")
    clock.now += timedelta(minutes=16)
    with pytest.raises(WrongCodeError):
        directory.hubs.pair(code, "here", 1)


def test_wrong_codes_hold_up_their_own_address_for_a_minute(directory, clock):
    code = directory.invite("ana")
    for _ in range(WRONG_CODES):
        with pytest.raises(WrongCodeError):
            directory.hubs.pair("wrong", "here", 1)
    with pytest.raises(TooManyCodesError):
        directory.hubs.pair(code, "here", 1)
    assert directory.hubs.pair(directory.invite("ana"), "there", 1)
    clock.now += timedelta(seconds=61)
    assert directory.hubs.pair(code, "here", 1)


@pytest.mark.parametrize("name", ["ana", "", " ana", "a\nb", "\ud800", "x" * 101])
def test_an_unusable_or_taken_name_is_refused(directory, name):
    with pytest.raises(InputError):
        directory.add_account(name)


def test_an_unknown_account_cannot_invite(directory):
    with pytest.raises(NotFoundError, match="add-account"):
        directory.invite("ben")


def test_the_cloud_has_its_own_key_variables(data, tmp_path, monkeypatch):
    monkeypatch.setenv("LAPEL_KEY_FILE", str(tmp_path / "hubs.key"))
    monkeypatch.setenv("LAPEL_PASSPHRASE", "the hub's")
    monkeypatch.setenv(KEY_FILE_VARIABLE, str(tmp_path / "clouds.key"))
    monkeypatch.setenv(PASSPHRASE_VARIABLE, "the cloud's")
    Directory(data).close()
    assert KeyFile(tmp_path / "clouds.key").load("the cloud's")
    assert not (tmp_path / "hubs.key").exists()
    before = files_under(data)
    for name in (PASSPHRASE_VARIABLE, KEY_FILE_VARIABLE):
        monkeypatch.delenv(name)
        with pytest.raises(LockedError, match=name):
            Directory(data)
    assert files_under(data) == before


def test_a_newer_directory_is_refused_untouched(data):
    with Directory(data) as directory:
        directory.database.run("PRAGMA user_version = 99")
    before = files_under(data)
    with pytest.raises(NewerVersionError):
        Directory(data)
    assert files_under(data) == before


def test_revoking_a_token_revokes_those_that_it_made(directory):
    directory.add_account("mia")
    account, tokens = directory.id_of("mia"), directory.tokens
    before, secret = tokens.of(account), None
    for name in ("first", "second", "third"):
        _, secret = tokens.add(account, CloudTokenScope.WRITE, name, maker=secret)
    tokens.revoke(account, "first")
    assert tokens.of(account) == before
    with pytest.raises(InputError, match="revoked"):
        tokens.add(account, CloudTokenScope.WRITE, maker=secret)
