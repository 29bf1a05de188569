"""The state machine, with readings and times that the test makes up."""

from va.sessions.dialogs import Dialog
from va.sessions.evidence import Reading
from va.sessions.state_machine import AgentStatus, StateMachine

READY, WORKING, UNKNOWN = Reading("ready"), Reading("working"), Reading(None)
ASKING = Reading("blocked", dialog=Dialog("Go on?", []))


class Run:
    def __init__(self, *, started=True):
        self.now = 1000.0
        self.machine = StateMachine(AgentStatus("a", "starting", self.now))
        if started:
            self.show(READY)

    def show(self, reading, seconds=1.0, calls=()):
        """The states that it goes through while one screen shows."""
        states, shown_at = [], self.now
        for _ in range(round(seconds * 10)):
            self.machine.observe(reading, self.now, shown_at, calls)
            states.append(self.machine.status.state)
            self.now += 0.1
        return " ".join(dict.fromkeys(states))

    @property
    def status(self):
        return self.machine.status


def test_a_box_that_shows_before_the_first_question_is_not_idle():
    run = Run(started=False)
    assert run.show(READY, 0.5) == "starting"
    assert run.show(ASKING) == "starting blocked"
    assert run.show(UNKNOWN) == "blocked starting"
    assert run.show(READY) == "starting idle"


def test_a_hosted_agent_is_ready_and_asks_at_once_but_has_time_to_save_its_answer():
    run, ready = Run(started=False), READY._replace(is_hosted=True)
    assert run.show(ready) == "idle"
    assert run.show(WORKING) == "working"
    assert run.show(ASKING._replace(is_hosted=True)) == "blocked"
    run.show(WORKING)
    assert run.show(ready) == "working done"


def test_a_screen_in_the_middle_of_a_redraw_changes_nothing():
    run = Run()
    run.show(WORKING)
    since = run.status.since
    for glimpse in (READY, ASKING, UNKNOWN):
        assert run.show(glimpse, 0.2) == run.show(WORKING) == "working"
    assert run.status.since == since
    run.show(ASKING)
    question = run.status.question
    assert run.show(UNKNOWN, 0.3) == run.show(ASKING) == "blocked"
    assert run.status.question == question


def test_a_question_that_shows_again_after_enter_has_a_new_id():
    run = Run()
    run.show(ASKING)
    first = run.status.question["id"]
    run.machine.note_enter(run.now)
    assert run.show(ASKING, 2) == "blocked"
    assert run.status.question["id"] != first


def test_a_question_that_follows_another_is_a_new_call_for_the_user():
    run = Run()
    run.show(ASKING)
    first = run.status.since
    options = [{"label": "Yes"}]
    run.show(Reading("blocked", dialog=Dialog("Go on?", options)))  # now drawn whole
    assert run.status.since == first
    assert run.show(Reading("blocked", dialog=Dialog("And this?", options))) == "blocked"
    assert run.status.since > first


def test_a_reported_question_gets_time_to_be_drawn_so_that_it_can_be_answered():
    run, undrawn = Run(), Reading("blocked", reason="approve Bash", dialog=Dialog("", []))
    run.show(WORKING)
    assert run.show(undrawn, 2) == "working"
    assert run.show(ASKING) == "working blocked"
    run.show(WORKING)
    assert run.show(undrawn, 3) == "working blocked"
    assert run.status.question["text"] == "approve Bash"


def test_a_submitted_prompt_ends_even_if_no_work_shows():
    run = Run()
    run.machine.prompt_submitted(run.now)
    assert run.show(READY, 4) == "working"
    assert run.show(READY, 6) == "working done"
    assert run.status.turns_ended == 1


def test_a_turn_too_short_to_show_is_known_by_its_calls():
    run = Run()
    run.machine.note_enter(run.now)
    assert run.show(READY, 0.5, [401]) == "idle failed"
    assert run.status.reason == "The provider answers 401"


def test_a_provider_that_keeps_failing_is_the_reason():
    run = Run()
    for calls, reason in (
        ([429], None),
        ([429, 500], "The provider answers 500"),
        ([500, 200], None),
    ):
        run.show(WORKING, calls=calls)
        assert run.status.reason == reason
    assert run.show(READY, calls=[200, 400]) == "working done"  # as for a title that it asks for


def test_an_unknown_screen_needs_the_user_once_it_stands_still():
    run = Run()
    assert run.show(UNKNOWN, 9) == "idle"
    assert run.show(UNKNOWN, 11) == "idle blocked"
    assert run.show(READY) == "blocked idle"
