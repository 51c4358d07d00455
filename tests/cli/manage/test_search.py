import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_server import events as ev
from acp_server.store import deleting, log, search, stats
from tests.cli.manage.seeding import exchange, ids, in_store, ok, seed

SAID = {
    "chinese": "请修复登录页面的错误",
    "japanese": "東京でテストを実行しました",
    "korean": "데이터베이스를 고쳤습니다",
    "french": "Le CAFÉ est prêt",
    "code": "call parse_config() before authentication, OR NOT at all",
}


def put(db, name, text):
    log.append(db, name, [ev.Started("cli", "/shop", "/shop"), *exchange("Go", text)])


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("search")
    for name, text in SAID.items():
        in_store(home, lambda store, name=name, text=text: store.write(put, name, text))
    return home


def found(home, query):
    return [(hit.row.id, hit.excerpt) for hit in in_store(home, lambda store: search.search(store, query))]


@pytest.mark.parametrize(
    ("query", "name"),
    [
        *(("登录", "chinese"), ("修", "chinese"), ("错误 登录页面", "chinese"), ("录登", None)),
        *(("テスト", "japanese"), ("ﾃｽﾄ", "japanese"), ("東京", "japanese"), ("데이터베이스", "korean")),
        *(("cafe", "french"), ("parse_config(", "code"), ("authen", "code"), ("OR NOT", "code")),
        *(
            ('"before authentication"', "code"),
            ('"authentication before"', None),
            ("cafe 東京", None),
            ("*", None),
        ),
    ],
)
def test_finds(home, query, name):
    assert found(home, query) == ([(name, SAID[name])] if name else [])


@settings(max_examples=150)
@given(st.text(st.characters() | st.sampled_from('"*^:(){}-+ \0\ud800登aOR'), max_size=20))
def test_any_text_is_a_query(home, query):
    assert set(found(home, query)) <= set(SAID.items())


def test_titles_come_first_and_each_session_once(world):
    seed(world, "titled", title="Webhook retries", days=9)
    seed(world, "renamed", title="Other", more=[ev.Titled("Webhook once", "user")])
    seed(world, "older", "webhook", "webhook", source="acp")
    seed(world, "newer", reply="filler " * 200 + "the webhook fires twice", root=world.repository("shop"))
    assert ids(world, "search", "webhook") == ["titled", "newer", "older"]
    assert ids(world, "search", "webhook", "--source", "acp") == ["older"]
    assert ids(world, "search", "webhook", "--workspace", "shop") == ["newer"]
    assert "the webhook fires twice" in ok(world.run("sessions", "search", "fires"))


def test_the_index_trails_the_log_and_stays_small(tmp_path):
    dice = random.Random(1)
    reply = " ".join(dice.randbytes(4).hex() for _ in range(2**20 // 9))

    async def work(store):
        empty = await store.read(stats.size)
        await store.write(put, "big", reply)
        assert [await store.write(search.index_new, 1) for _ in range(3)] == [True, False, False]
        assert len(await search.search(store, reply[-8:])) == 1
        assert await store.read(stats.size) - empty < 3 * 10**6

    in_store(tmp_path, work)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["add", "delete", "index"]), st.integers(0, 3)), max_size=12))
def test_the_index_holds_exactly_the_sessions_that_exist(tmp_path_factory, steps):
    home, present = tmp_path_factory.mktemp("steps"), set()

    async def work(store):
        for step, number in steps:
            if step == "index":
                await store.write(search.index_new, number + 1)
            elif step == "delete":
                await store.write(deleting.delete, f"s{number}")
                present.discard(number)
            elif number not in present:
                await store.write(put, f"s{number}", f"共通 {'wxyz'[number] * 9}")
                present.add(number)
        await store.write(search.scrub)
        assert {hit.row.id for hit in await search.search(store, "共通")} == {f"s{n}" for n in present}
        await store.give_space_back()

    in_store(home, work)
    data = (home / "state.db").read_bytes()
    assert {number for number in range(4) if b"wxyz"[number : number + 1] * 8 in data} == present
