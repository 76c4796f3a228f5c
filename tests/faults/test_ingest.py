"""`ingest` under blows, while a site's three tables change."""

import signal

import pytest

from tagstream_services.kafka.cluster import Cluster
from tests.faults.sabotage import sabotaged
from tests.fixtures.kafka import fresh_cluster, new_broker
from tests.fixtures.site import Site

pytestmark = pytest.mark.slow

ROUND = 200
TAGS = {1: "chain", 2: "gears", 3: "wear"}


class Database:
    """Writes Debezium's records, and knows what they must come to."""

    def __init__(self, brokers):
        self.own = Site(Cluster(brokers, "own."))
        self.asked, self.live, self.bad = set(), {}, 0
        self.change("names", "r", [{"id": number, "name": name} for number, name in TAGS.items()])

    def change(self, topic, op, rows):
        values = [{"op": op, "before" if op == "d" else "after": row} for row in rows]
        self.own.send_all(topic, values, [row["id"] for row in rows])

    def round(self):
        """New questions with two tags, and an edit, a retag or a deletion of each of the last round's."""
        new, old = (
            range(len(self.asked), len(self.asked) + ROUND),
            [n for n in self.live if n >= len(self.asked) - ROUND],
        )
        self.change("rows", "c", [{"id": n, "title": "Why?", "body": f"Body {n}"} for n in new])
        self.change("links", "c", [{"id": 10 * n + tag, "post_id": n, "tag_id": tag} for n in new for tag in (1, 2)])
        self.live |= {n: ("Why?", f"Body {n}", {"chain", "gears"}) for n in new}
        self.asked |= set(new)
        self.change("rows", "u", [{"id": n, "title": "Now?", "body": "__debezium_unavailable_value"} for n in old[::3]])
        self.live |= {n: ("Now?", *self.live[n][1:]) for n in old[::3]}
        self.change("links", "d", [{"id": 10 * n + 1} for n in old[1::3]])
        self.change("links", "c", [{"id": 10 * n + 3, "post_id": n, "tag_id": 3} for n in old[1::3]])
        self.live |= {n: (*self.live[n][:2], {"gears", "wear"}) for n in old[1::3]}
        self.change("rows", "d", [{"id": n} for n in old[2::3]])
        self.live = {n: question for n, question in self.live.items() if n not in old[2::3]}
        self.own.send("rows", b"not JSON")
        self.bad += 1


def history(site):
    last = {int(message.key): message for message in site.read("decisions")}
    return {n: (m.json["title"], m.json["body"], set(m.json["tags"])) for n, m in last.items() if m.value}


def test_no_change_is_lost(tmp_path, start):
    with new_broker(tmp_path) as broker:
        site, database = Site(fresh_cluster(broker)), Database(broker.address)
        tables = "--topic", "own.rows", "--join-topic", "own.links", "--tags-topic", "own.names"

        def hire():
            options = "--source", "debezium", *tables, "--batch-size", 32, *site.options
            return start("ingest", *options, **sabotaged("sessions_are_short")).wait_ready()

        def at_work(ingest):
            done = ingest.metric("tagstream_records_total")
            database.round()
            ingest.wait_for(lambda: ingest.metric("tagstream_records_total") > done)

        database.round()
        first, second = hire(), hire()
        at_work(first)
        assert second.metric("tagstream_records_total") == 0

        # The questions are delivered and the decisions refused, so it dies between the two.
        site.alter("decisions", {"max.message.bytes": 1})
        database.round()
        first.wait_for(lambda: first.metric("tagstream_errors_total", kind="send"))
        first.stop(signal.SIGKILL)
        site.alter("decisions", {"max.message.bytes": 1 << 20})
        at_work(second)

        broker.kill()
        broker.start()
        third = hire()
        at_work(second)
        assert second.stop() == 0, second.log[-4000:]
        at_work(third)

        third.wait_for(lambda: history(site) == database.live)
        assert {int(message.key) for message in site.read("questions")} == database.asked

        def origins(letters):
            return {(m.headers["tagstream-partition"], m.headers["tagstream-offset"], m.value) for m in letters}

        letters = origins(site.read("dead-letters", until=lambda got: len(origins(got)) >= database.bad))
        assert [value for *_, value in letters] == [b"not JSON"] * database.bad
        assert third.stop() == 0
