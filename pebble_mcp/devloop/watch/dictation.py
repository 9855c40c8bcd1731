"""The phone's side of dictation, which pypkjs lacks: prepared words in place of a recognizer."""

import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

from libpebble2.protocol import voice
from libpebble2.protocol.audio import AudioStream, StopTransfer

from pebble_mcp.devloop.watch.link import Link, Wedged

MAX_BYTES = 500

# The watch gives up on its request after 8 s.
_WAITING_SECONDS = 7.5


class Dictation:
    """Each answer serves one dictation: the one that waits, or else the next."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._lock = threading.Lock()
        self._answers: deque[str | None] = deque()
        self._waiting: tuple[Any, float] | None = None
        link.on(voice.VoiceControlCommand, self._requested)

    def prepare(self, text: str | None) -> bool:
        """None is a failure. Returns whether a dictation was waiting for it."""
        with self._lock:
            waiting, self._waiting = self._waiting, None
            if waiting and time.monotonic() - waiting[1] < _WAITING_SECONDS:
                self._answer(waiting[0], text)
                return True
            self._answers.append(text)
            return False

    def forget(self) -> None:
        with self._lock:
            self._answers.clear()
            self._waiting = None

    def _requested(self, request: Any) -> None:
        if not isinstance(request.data, voice.SessionSetupCommand):
            return
        with self._lock, suppress(Wedged):
            self._waiting = None if self._answers else (request, time.monotonic())
            if self._answers:
                self._answer(request, self._answers.popleft())

    def _answer(self, request: Any, text: str | None) -> None:
        session = request.data

        def reply(data: Any) -> Any:
            return voice.VoiceControlResult(flags=request.flags, data=data)

        def setup(result: int) -> Any:
            return reply(voice.SessionSetupResult(session_type=session.session_type, result=result))

        if text is None:
            # After any other failure the watch tries again, up to four times.
            self._link.send(setup(voice.Result.FailServiceUnavailable))
            return
        app = [it for it in session.attributes.dictionary if isinstance(it.data, voice.AppUuid)]
        heard = voice.DictationResult(
            session_id=session.session_id,
            result=voice.Result.Success,
            attributes=voice.AttributeList(dictionary=[*app, _transcription(text)]),
        )
        stop = AudioStream(session_id=session.session_id, data=StopTransfer())
        self._link.send(setup(voice.Result.Success), stop, reply(heard))


def _transcription(text: str) -> Any:
    # The watch joins words with spaces, so one word can carry the whole text unchanged.
    sentence = voice.Sentence(words=[voice.Word(confidence=100, data=text)])
    sentences = voice.SentenceList(sentences=[sentence])
    return voice.Attribute(data=voice.Transcription(transcription=sentences))
