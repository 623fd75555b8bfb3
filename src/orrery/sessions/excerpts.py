"""What is quoted of a session: the exchange around a match."""

from orrery.sessions.questions import Question, is_earlier_asking
from orrery.sessions.reading import Reader
from orrery.sessions.records import Kind, Message


def exchange(
    reader: Reader, session: int, found: Message, passage: str, question: Question
) -> list[tuple[str, str]]:
    """A prompt with the answer that ended its turn, or anything else with the prompt before it."""
    if found.kind != Kind.USER:
        before = "session = ? AND at <= ? AND kind = 'user' ORDER BY at DESC LIMIT 1"
        prompts = [prompt.text for prompt in reader.messages(before, session, found.at)]
        told = [(Kind.USER, text) for text in prompts if not is_earlier_asking(text, question)]
        return [*told, (found.kind, passage)]
    answers = reader.messages(
        "session = ?1 AND kind = 'agent' AND number > (SELECT number FROM messages WHERE id = ?2) "
        "AND at >= ?3 AND at <= (SELECT ifnull(min(at), 9e99) FROM messages "
        "WHERE session = ?1 AND kind = 'user' AND at > ?3) ORDER BY at DESC, number DESC LIMIT 1",
        *(session, found.id, found.at),
    )
    return [(Kind.USER, passage), *((Kind.AGENT, answer.text) for answer in answers)]


def echoes(reader: Reader, session: int, question: Question) -> set[int]:
    """Number the messages that only ask about earlier work, and the answers given offhand.

    An answer for which the agent ran or changed something may hold news, and is not among them.
    """
    rows = reader.store.db.rows(
        "SELECT number, kind, iif(kind = 'user', text, '') FROM messages "
        "WHERE session = ? ORDER BY at, number",
        session,
    )
    found: set[int] = set()
    answers: set[int] | None = None  # so far, in a turn that began with such a prompt
    for number, kind, text in rows:
        if kind == Kind.USER:
            found |= answers or set()
            answers = set() if is_earlier_asking(text, question) else None
            if answers is not None:
                found.add(number)
        elif kind != Kind.AGENT:
            answers = None
        elif answers is not None:
            answers.add(number)
    return found | (answers or set())
