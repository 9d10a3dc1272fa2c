from functools import cache

import pytest

from ledger import Ledger
from ledger.core.events.items import Usage
from ledger.judges.function import named_judge
from ledger.judges.protocol import Answer, Failure
from tests.support import samples
from tests.support.forger import canonical
from tests.support.passkey import SoftPasskey


class Everything:
    """A ledger with each type of event that needs no outside party. Every text that a user gave it holds a marker."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.path, self.markers = folder, folder / "ledger.db", set()
        self.ledger = Ledger(self.path, home=folder / "home", actor='Zoë "\\/\u2028\U0001f600')
        self.first_key = self.ledger.init().key
        self._score()
        self._decide()

    def marked(self, what):
        self.markers.add(marker := f"MARKED-{what}")
        return marker

    def _rubric(self, **changes):
        m, rubric = self.marked, samples.rubric(guidance=self.marked("guidance"), decimals=1)
        rubric["criteria"][1] |= {"description": m("description")}
        rubric["deductions"][0]["points"]["minor"] = 0.5
        rubric["caps"].append(
            {"id": "é", "description": m("cap"), "cap": 99.5, "unless": {"kind": "contains", "text": m("check")}}
        )
        return rubric | {"verification": {"fields": ["reference"]}} | changes

    def _item(self, number):
        fields = ("id", "prompt", "prompt_id", "subject", "reference")
        item = {name: f"{self.marked(name)}-{number}" for name in fields}
        return item | {
            "response": f"{self.marked('response')} <{number}>",
            self.marked("column"): self.marked("metadata"),
        }

    def _score(self):
        m, ledger = self.marked, self.ledger
        valid = samples.reply(71, quotes=[m("response"), m("quote")], reason=m("judge-reason"))
        valid["deductions"].append({"category": m("category"), "quote": "x", "reason": "x", "severity": m("severity")})
        valid["deductions"].append({"category": "vague", "quote": "x", "reason": "x", "severity": m("severity")})
        script = {
            0: [valid | {"error_rules": [m("error-rule")]}, valid | {m("key"): 1}, valid],
            1: [Failure("too_long", m("provider-error"))],
        }

        def judge(request):
            number = int(request.prompt.user.rpartition("<")[2].partition(">")[0])
            given = script[number].pop(0) if number in script else samples.reply(number * 7)
            if isinstance(given, Failure):
                return given
            return Answer(canonical(given).decode(), model="modèle", usage=Usage(input_tokens=7, output_tokens=3))

        items = [*map(self._item, range(13)), self._item(13) | {"generation_error": m("generation-error")}]
        items.append(self._item(14) | {"rubric": self._rubric(id="inline", guidance=m("inline-rubric"))})
        named = named_judge(judge, model="made-up", version="1", prices={"input": 0.1, "output": 3})
        ledger.approve("bench@1", self._rubric(), named, min_mean=70.5, min_pass_rate="90%", max_missing="2%")
        ledger.score([{"rubric": "answers"} | item for item in items], self._rubric(), named, name="first")

        (documents := self.folder / "MARKED-folder").mkdir()
        (documents / f"{m('file')}.md").write_text(m("document"))
        replies = self.folder / "MARKED-replies.jsonl"
        ledger.score(
            documents, samples.rubric(id="docs"), samples.recorded([{"id": f"{m('file')}.md"}], [m("prose")], replies)
        )
        anchors = [
            {"id": f"{m('id')}-{number}", "human": number // 3 + 0.5, "rater": m("rater")} for number in range(2, 13)
        ]
        ledger.rating_sheet("first", out=self.folder / "MARKED-sheet.xlsx", n=3)
        ledger.calibrate("first", anchors=samples.write_lines(self.folder / "MARKED-anchors.jsonl", anchors))
        ledger.rescore("first", self._rubric(version="2", pass_threshold=10.5))

    def _decide(self):
        m, ledger, item, subject = self.marked, self.ledger, "MARKED-id-0", "MARKED-subject-0"
        ledger.contest("first", item, reason=m("contest"))
        ledger.refuse("first", item, reason=m("refusal"))
        ledger.override("first", item, score=70.5, reason=m("override"))
        ledger.drop_overrides("run-3", reason=m("drop"))
        down = named_judge(lambda request: Failure("unauthorized", m("no-key")), model="down", version="1")
        ledger.score([self._item(20)], self._rubric(), down, name="stopped")
        ledger.abandon("stopped", reason=m("abandonment"))
        ledger.review_rubrics("answers", note=m("review"))
        ledger.set_retention(least_days=1, reason=m("retention"))
        ledger.release_hold(ledger.add_hold(subject=subject, reason=m("hold")).hold, reason=m("release"))
        ledger.export(self.folder / "MARKED-bundle.zip", subject=subject, fields="all")
        ledger.rotate_key()
        ledger.erase(subject="MARKED-subject-5", reason="MARKED-erasure", exception=m("exception"), yes=True)
        ledger.fork(reason=m("fork"))
        self._decide_under_a_roster()
        ledger.contest("first", item, reason=m("contest"))
        with ledger.connector.writer() as writer, writer.commit() as commit:  # The log is too short to be due one.
            commit.append(commit.end.index.as_event())

    def _decide_under_a_roster(self):
        ledger, admin = self.ledger, self.ledger.connector.actor
        ledger.add_person(admin, ledger.personal_key(admin), role="admin")
        ledger.add_person("rex", ledger.personal_key("rex"), role="reviewer")
        ledger.require_reviewers(2)
        ledger.override("first", "MARKED-id-0", score=71, reason=self.marked("override"))
        Ledger(self.path, home=self.folder / "home", actor="rex").confirm("first", "MARKED-id-0")
        rater = SoftPasskey()
        ledger.add_person("ray", rater.text, role="rater")
        rater.rate(ledger, "ray", ledger.rating_queue("first", n=3).seq, ledger.explain("first", "MARKED-id-0").seq, 50)
        ledger.remove_person("rex")
        forked = ledger.fork(reason=self.marked("fork"), reset_roster=True)
        ledger.trust(ledger.key().key, accept_forks=[forked.origin])


@pytest.fixture
def everything(tmp_path_factory):
    return _made(tmp_path_factory.getbasetemp() / "everything")


_made = cache(Everything)
