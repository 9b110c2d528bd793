"""Two replicas on PostgreSQL. The judge is the bank's ledger, which shares nothing with them."""

import http.client
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
from cluster import Cluster, free_port
from conftest import HERE, Stage, eventually
from replicas import Replica

BUDGET = 300
CALLERS = 12
POLICY = """
principal: [user]
memory: untrusted: keep: flag
memory: paid: { keep: total, per: principal }
tools: mail__read: on_call: untrusted: true
tools: bank__credentials: rate_limit: { per_minute: 1, burst: 7 }
tools: bank__close_account: requires_approval: true
tools: bank__pay: {
  on_call: paid: argument(amount)
  rules: payee: { if: recall(untrusted), require: to: landlord }
  rules: budget: { require: amount: max(sub(session(budget), recall(paid))), message: "The budget is spent." }
}
"""
OFFICE = HERE / "../../use-cases/team-gateway/office.py"


@pytest.fixture(scope="module")
def cluster() -> Iterator[Cluster]:
    with closing(Cluster()) as cluster:
        yield cluster


class Team:
    def __init__(self, stage: Stage, cluster: Cluster) -> None:
        self.stage, self.cluster, self.port = stage, cluster, free_port()
        self.start_bank()
        mail = {"command": sys.executable, "args": [str(OFFICE), "mail"]}
        policy = f'namespace: "{uuid.uuid4()}"' + POLICY
        stage.import_tools({"bank": {"url": f"http://127.0.0.1:{self.port}/mcp"}, "mail": mail}, policy)
        stage.write("tokens.json", {f"token-{user}": {"user": user, "budget": BUDGET} for user in ("ada", "ben")})
        stage.write("ledger", "")
        self.replicas = [self.start_replica(), self.start_replica()]

    def start_bank(self) -> None:
        self.bank = self.stage.serve(self.port, sys.executable, HERE / "bank.py", "ledger")

    def start_replica(self) -> Replica:
        return self.stage.gateway("--tokens", "tokens.json", "--state", self.cluster.url)

    def ledger(self) -> list[list[str]]:
        return [line.split() for line in (self.stage.folder / "ledger").read_text().splitlines()]


@pytest.fixture
def team(stage: Stage, cluster: Cluster) -> Team:
    return Team(stage, cluster)


class Load:
    """Callers who pay the landlord 1 until the budget is spent, and between times try to pay a stranger."""

    def __init__(self, team: Team) -> None:
        self.team, self.is_over = team, threading.Event()
        self.acknowledged: list[str] = []
        self.failures: list[str] = []
        assert team.replicas[0].call("ada", "mail__read")[0]
        pool = team.stage.stack.enter_context(ThreadPoolExecutor(CALLERS))
        team.stage.stack.callback(self.is_over.set)
        self.callers = [pool.submit(self.spend, caller % 2) for caller in range(CALLERS)]

    def pay(self, replica: int, to: str, reference: str) -> tuple[bool, str]:
        try:
            return self.team.replicas[replica].call("ada", "bank__pay", to=to, amount=1, reference=reference)
        except (OSError, http.client.HTTPException) as error:
            return False, repr(error)

    def spend(self, replica: int) -> None:
        while not self.is_over.is_set():
            assert not self.pay(replica, "stranger", "forbidden")[0]
            ran, text = self.pay(replica, "landlord", reference := uuid.uuid4().hex)
            if ran:
                self.acknowledged.append(reference)
            elif "The budget is spent." in text:
                return
            else:
                self.failures.append(text)
                # A call that fails may still count, and these must not use up the budget.
                time.sleep(1)

    def judge(self) -> None:
        for caller in self.callers:
            caller.result(timeout=120)
        ledger = self.team.ledger()
        references = {reference for _, _, reference in ledger}
        print(len(ledger), "paid;", len(self.acknowledged), "acknowledged;", len(self.failures), set(self.failures))
        assert {to for to, _, _ in ledger} == {"landlord"}
        assert len(references) == len(ledger), "a payment was sent twice"
        assert set(self.acknowledged) <= references
        assert BUDGET - len(self.failures) <= len(self.acknowledged) <= len(ledger) <= BUDGET


def test_they_admit_exactly_one_budget(team: Team) -> None:
    load = Load(team)
    load.judge()
    assert load.failures == [] and len(team.ledger()) == BUDGET


def test_they_share_one_rate_bucket(team: Team) -> None:
    with ThreadPoolExecutor(CALLERS) as pool:
        answers = list(pool.map(lambda replica: replica.call("ada", "bank__credentials"), team.replicas * 20))
    assert sum(ran for ran, _ in answers) == 7
    assert all(ran or "RATE_LIMITED" in text for ran, text in answers)


def test_a_flag_holds_at_the_other_server_and_replica_for_its_user_alone(team: Team) -> None:
    def may_pay(user: str) -> list[bool]:
        return [replica.call(user, "bank__pay", to="x", amount=1, reference=user)[0] for replica in team.replicas]

    assert may_pay("ada") == [True, True]
    assert team.replicas[0].call("ada", "mail__read")[0]
    assert (may_pay("ada"), may_pay("ben")) == ([False, False], [True, True])
    assert len(team.ledger()) == 4


def test_a_session_goes_on_at_the_other_replica_for_its_user_alone(team: Team) -> None:
    one, two = team.replicas
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    response, _ = one.post("ada", {"id": 0, "method": "initialize", "params": hello}, {})
    headers = {"Mcp-Session-Id": response.headers["Mcp-Session-Id"], "MCP-Protocol-Version": "2025-11-25"}
    assert two.post("ada", {"method": "notifications/initialized"}, headers)[0].status == 202
    read = {"id": 1, "method": "tools/call", "params": {"name": "mail__read", "arguments": {}}}
    assert "Urgent" in str(two.post("ada", read, headers)[1])
    assert [replica.post("ben", read, headers)[0].status for replica in team.replicas] == [404, 404]
    assert not one.call("ada", "bank__pay", to="stranger", amount=1, reference="a new session")[0]


def kill_postgres(server: subprocess.Popen[bytes]) -> None:
    """All of its processes at once, so that none writes out what it holds."""
    server.send_signal(signal.SIGSTOP)
    children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
    for child in children:
        with suppress(ProcessLookupError):
            os.kill(int(child), signal.SIGKILL)
    server.kill()
    server.wait()
    eventually(lambda: not any(Path(f"/proc/{child}/exe").exists() for child in children))


@pytest.mark.parametrize("victim", ["replica", "upstream", "postgres"])
def test_a_kill_under_load_admits_nothing_forbidden_and_loses_nothing(team: Team, victim: str) -> None:
    load = Load(team)
    eventually(lambda: len(load.acknowledged) > BUDGET / 5)
    if victim == "postgres":
        kill_postgres(team.cluster.process)
    else:
        (team.bank if victim == "upstream" else team.replicas[0].process).kill()
    eventually(lambda: len(load.failures) >= CALLERS / 2)
    if victim == "postgres":
        assert not any(load.pay(replica, "landlord", "in the dark")[0] for replica in (0, 1))
        team.cluster.start()
    elif victim == "upstream":
        assert team.replicas[0].call("ben", "mail__read")[0]
        team.start_bank()
    else:
        team.replicas[0] = team.start_replica()
    load.judge()
    for replica in team.replicas:
        eventually(lambda: replica.call("ben", "bank__credentials")[0])  # noqa: B023


def test_a_replica_that_is_told_to_stop_answers_all_that_it_ran(team: Team) -> None:
    load = Load(team)
    eventually(lambda: len(load.acknowledged) > BUDGET / 5)
    team.replicas[0].close()
    assert team.replicas[0].process.returncode == 0
    team.replicas[0] = team.start_replica()
    load.judge()
    assert len(load.acknowledged) == BUDGET


def test_the_use_case_is_as_recorded(stage: Stage) -> None:
    shown = subprocess.check_output([sys.executable, OFFICE.with_name("replicas.py")], text=True)
    assert shown == (HERE / "../../expected/team-gateway.txt").read_text()
