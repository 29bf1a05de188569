"""Putting the daemon's questions about a conversation to the user."""

import sys
from typing import Any, NoReturn, TypeVar, cast

from va.cli.invocation import Invocation
from va.cli.sessions.addressing import label
from va.client.endpoint import Endpoint
from va.protocol.models import QuestionReply, SessionInfo, Topic
from va.protocol.questions import Answers, Question, ShowInstead, answering

T = TypeVar("T")


def answers_in(invocation: Invocation) -> Answers:
    flags = vars(invocation.args)
    topics: tuple[Topic, ...] = ("if_open", "options", "trust")
    return {topic: flags[topic] for topic in topics if topic in flags}


def post_answering(
    kind: type[T], invocation: Invocation, endpoint: Endpoint, path: str, body: dict[str, Any]
) -> T:
    def attempt(answers: Answers) -> T:
        asking = f"{path}{'&' if '?' in path else '?'}ask=1"
        reply = endpoint.call(kind, "POST", asking, body | {"answers": answers}, timeout=90)
        if isinstance(reply, dict) and "question" in reply:
            raise Question(**cast(QuestionReply, reply)["question"])
        return reply

    try:
        return answering(attempt, answers_in(invocation), may_ask=not invocation.json)
    except ShowInstead as wish:
        show_instead(endpoint, wish)


def show_instead(endpoint: Endpoint, wish: ShowInstead) -> NoReturn:
    from va.cli.attach.client import attach_here

    session = endpoint.call(SessionInfo, "GET", f"/sessions/{wish.session_id}")
    sys.exit(attach_here(endpoint, wish.session_id, label(session)))
