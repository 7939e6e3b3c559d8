"""One suite for every client: blocking and asyncio, over gRPC and in-process."""

import asyncio
import itertools
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bedside import AsyncClient, Client, DeadlineExceeded, InvalidInput, NotReady, triage_request, v1
from bedside.limits import MAX_ITEM_BYTES
from bedside_runtime.service import Service

RASH = "itchy red rash on both arms for a week"


class Blocking:
    """An AsyncClient behind Client's interface."""

    def __init__(self, client):
        self._client, self._loop = client, asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def __getattr__(self, name):
        return lambda *args, **options: self._wait(getattr(self._client, name)(*args, **options))

    def stream(self, requests):
        async def live():
            source = iter(requests)
            while (request := await asyncio.to_thread(next, source, None)) is not None:
                yield request

        results = self._client.stream(requests if isinstance(requests, list) else live())
        try:
            while (result := self._wait(anext(results, None))) is not None:
                yield result
        finally:
            self._wait(results.aclose())

    def close(self):
        self._wait(self._client.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def _wait(self, awaitable):
        async def awaited():
            return await awaitable

        return asyncio.run_coroutine_threadsafe(awaited(), self._loop).result()


@pytest.fixture(scope="module", params=["sync", "async", "local", "async-local"])
def client(request, server):
    made = {
        "sync": lambda: Client(server.address),
        "async": lambda: Blocking(AsyncClient(server.address)),
        "local": Client.local,
        "async-local": lambda: Blocking(AsyncClient.local()),
    }[request.param]()
    yield made
    made.close()


@pytest.fixture(scope="module")
def reference():
    with Client.local() as local:
        yield local


def anonymous(answer):
    answer.ClearField("answer_id")
    return answer


def test_an_answer_is_the_same_by_every_transport(client, reference):
    answer = client.triage(RASH, age=30, sex="F")
    assert answer.departments[0].id == "dermatology"
    assert answer.answer_id
    assert anonymous(answer) == anonymous(reference.triage(RASH, age=30, sex="F"))


def test_diagnosis_and_department_are_parts_of_triage(client):
    whole = client.triage(RASH)
    assert client.ask(v1.DiagnosisRequest(text=RASH)).diseases == whole.diseases
    departments = client.ask(v1.DepartmentRequest(text=RASH))
    assert (departments.departments, departments.urgency, departments.model) == (
        whole.departments,
        whole.urgency,
        whole.model,
    )


def test_models_describe_themselves(client):
    [triage] = [model for model in client.models() if model.question == "triage"]
    assert triage.model == client.triage(RASH).model
    assert triage.engine == "onnxruntime-cpu"
    assert len({labels.name: labels.ids for labels in triage.labels}["department"]) == 25
    assert "## Intended use" in triage.card


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"text": " "}, "text"),
        ({"text": "a" * 10_001}, "text"),
        ({"text": RASH, "age": 987}, "age"),
        ({"text": RASH, "age": float("nan")}, "age"),
        ({"text": RASH, "age": "987 moons"}, "age"),
        ({"text": RASH, "sex": "987"}, "sex"),
        ({"text": RASH, "top_k": 987}, "top_k"),
    ],
)
def test_bad_input_names_the_field_and_not_its_value(client, arguments, field):
    with pytest.raises(InvalidInput) as raised:
        client.triage(**arguments)
    assert raised.value.field == field
    assert "987" not in str(raised.value)


def test_text_that_is_not_unicode_is_refused(client):
    with pytest.raises(InvalidInput):
        client.triage("cough \ud800")


def test_a_stream_answers_in_order_and_outlives_bad_items(client):
    requests = [
        triage_request(RASH),
        triage_request(""),
        v1.Item(id="mine", department=v1.DepartmentRequest(text="牙疼")),
        v1.Item(id="mine"),
        triage_request("a" * (MAX_ITEM_BYTES + 1)),
        triage_request("blurred vision"),
    ]
    results = list(client.stream(requests))
    assert [(result.id, result.WhichOneof("outcome")) for result in results] == [
        ("0", "triage"),
        ("1", "error"),
        ("mine", "department"),
        ("mine", "error"),
        ("4", "error"),
        ("5", "triage"),
    ]
    assert {result.error.code for result in results if result.HasField("error")} == {3}


def test_fifty_patients_at_once_each_get_their_solo_answer(client, reference):
    texts = ["cough", "头晕恶心两天", RASH, "knee pain when I run, " * 40, "burning when I pee"]
    options = [
        {"text": texts[i % 5] + " again" * (i % 7), "age": i + 1, "sex": "FM"[i % 2], "top_k": 1 + i % 9}
        for i in range(50)
    ]
    alone = [anonymous(reference.triage(**each)) for each in options]
    streamed = client.stream([triage_request(**each) for each in options])
    assert [anonymous(result.triage) for result in streamed] == alone
    with ThreadPoolExecutor(50) as pool:
        assert [
            anonymous(answer) for answer in pool.map(lambda each: client.triage(**each), options)
        ] == alone


def test_a_live_feed_gets_each_answer_before_it_sends_the_next(client):
    answered = threading.Semaphore(0)

    def feed():
        for text in ("cough", "rash", "toothache"):
            yield triage_request(text)
            assert answered.acquire(timeout=20)

    count = 0
    for result in client.stream(feed()):
        count += result.HasField("triage")
        answered.release()
    assert count == 3


def test_an_endless_source_is_read_only_a_little_ahead(client):
    read = itertools.count()
    results = client.stream(triage_request("cough") for _ in read)
    assert len(list(itertools.islice(results, 5))) == 5
    results.close()
    assert next(read) < 600
    assert client.triage(RASH).departments


def test_a_failing_source_raises_after_its_answers(client):
    def feed():
        yield triage_request("cough")
        raise KeyError("the caller's own")

    results = client.stream(feed())
    assert next(results).HasField("triage")
    with pytest.raises(KeyError):
        next(results)


def test_a_source_that_exits_does_not_leave_the_caller_waiting(reference):
    with pytest.raises(SystemExit):
        list(reference.stream(map(sys.exit, [1])))


def test_a_local_stream_of_large_items_is_never_refused_as_overload(monkeypatch):
    """A server slows such a stream. Here the workers are held until all of it has been sent."""
    all_sent, answer = threading.Event(), Service._answer
    monkeypatch.setattr(Service, "_answer", lambda *arguments: all_sent.wait() and answer(*arguments))

    def feed():
        for _ in range(40):
            yield v1.Item(id="x" * 2**22, triage=triage_request(RASH))
        all_sent.set()

    with Client.local() as local:
        assert [result.WhichOneof("outcome") for result in local.stream(feed())] == ["triage"] * 40


def test_a_deadline_is_honoured(server):
    for hurried in (Client(server.address, timeout=1e-6), Client.local(timeout=1e-6)):
        with hurried, pytest.raises(DeadlineExceeded):
            hurried.triage("back pain " * 900)


def test_a_closed_client_says_so(server):
    with Client(server.address) as closed:
        pass
    with pytest.raises(NotReady, match="closed"):
        closed.triage(RASH)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_client_made_before_fork_fails_at_once_in_the_child(reference):
    if (child := os.fork()) == 0:
        try:
            reference.triage(RASH)
        except NotReady:
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def test_an_async_stream_ends_when_its_source_is_cancelled(server):
    async def source():
        yield triage_request(RASH)
        raise asyncio.CancelledError

    async def read():
        async with AsyncClient(server.address) as client:
            results = client.stream(source())
            answer = (await anext(results)).triage
            with pytest.raises(asyncio.CancelledError):
                await anext(results)
        return answer

    async def in_time():
        done, _ = await asyncio.wait([asyncio.create_task(read())], timeout=30)
        return [task.result() for task in done]

    [answer] = asyncio.run(in_time())
    assert answer.departments
