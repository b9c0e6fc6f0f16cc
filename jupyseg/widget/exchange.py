"""The kernel's end of the protocol in js/protocol.d.ts: one request in, one reply out.

Replies come from the message handler, since some hosts drop those sent from other threads. So slow work runs
elsewhere, the reply says "not yet", and the browser asks again.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

from ..project.project import last_step
from ..project.work import DONE, SEEDS
from ..session.actions import Actions
from ..session.engine import explain, go_ahead, worker
from ..session.session import Session
from . import tiles
from .doubt import most_doubtful
from .exports import download
from .overlay import Order, Overlay, sample_step, shares
from .tiles import TileName

Message = dict[str, Any]

# The handler holds up the kernel, so it waits no longer than this for a result, or for anything else.
_SOLVE_WAIT, _BRIEF_WAIT = 0.3, 0.04
_NOTICED = 0.6  # a wait longer than this gets a message
_SAVE_INTERVAL = 1.0  # during a drag
_REPLY_BYTES = 4 << 20
# Jupyter's websocket leaves Nagle's algorithm on, so a small reply waits for the "busy" message before it to be
# acknowledged, which the browser's system puts off for 40 ms. One full TCP segment ends the wait; on a network
# most replies fill one, but between two programs on one machine it takes this much.
_SEGMENT_BYTES = 66_000

_readers = ThreadPoolExecutor(2, "jupyseg-pictures")
_errands = ThreadPoolExecutor(2, "jupyseg-errands")


class _NotYet(Exception):
    pass


class Exchange:
    """The conversation with one view."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._actions = Actions(session, lambda compute: self._later(("action", self._applied), compute))
        self._applied = 0
        self._greeted = False
        self._saved_at = self._pictured_at = self._asked_at = 0.0
        self._errands: dict[Hashable, Future[Any]] = {}
        self._pictures: dict[TileName, Future[bytes]] = {}
        self._ordered: Overlay | None = None
        self._drawn: Overlay | None = None
        self._unreadable: str | None = None

    def reply(self, request: Message) -> tuple[Message, list[bytes]]:
        session = self._session
        reply: Message = {"client": request["client"], "id": request["id"], "errors": [], "tiles": []}
        buffers: list[bytes] = []
        if request["image"] is None:
            session.project.pull()
        waiting = self._apply(request, reply["errors"])
        current = self._locate(request, reply)
        names = {TileName.parse(text): text for text in request["tiles"]} if current else {}
        overlay = self._order(list(names), request["drawing"]) if current else None
        # While the worker solves, so that a stroke is on disk by the time that its overlay shows.
        if request["actions"] and (not request["drawing"] or monotonic() > self._saved_at + _SAVE_INTERVAL):
            session.save()
            self._saved_at = monotonic()

        found, fetching = self._read_pictures([name for name in names if name.layer == "picture"], reply["errors"])
        if found and not fetching:
            go_ahead.set()
        if overlay and not (found and session.engine.starting):
            hurried = bool(found) or fetching or session.engine.starting
            if overlay.ready.wait(_BRIEF_WAIT if hurried else _SOLVE_WAIT):
                overlay.finished.wait(_BRIEF_WAIT / 2)  # exact tiles that are at hand spare a flash of coarse ones
        solving = overlay is not None and not overlay.finished.is_set()
        if current:
            found |= self._class_tiles(list(names), reply)
        for name, data in found.items():
            if (version := zlib.crc32(data)) != request["tiles"][names[name]]:
                reply["tiles"].append([names[name], version])
                buffers.append(data)
        if request["question"]:
            waiting |= not self._answer(request["question"], reply, buffers)

        if request["pad"]:
            buffers.append(bytes(max(0, _SEGMENT_BYTES - sum(map(len, buffers)))))

        state = self._state(current)
        behind = solving or fetching or waiting or bool(reply.get("image")) or "slice" in reply
        slow = state["activity"] or (overlay is not None and overlay.preview and not session.engine.failure)
        again = 10 if fetching or (behind and not session.engine.starting) else 100 if behind or slow else None
        reply |= {"ack": self._applied, "state": state, "settled": not behind, "again": again}
        return reply, buffers

    def _later(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        """What `compute` returns, if it is done soon; it runs once, however often this is called with `key`."""
        if key not in self._errands:
            self._errands[key], self._asked_at = _errands.submit(compute), monotonic()
        if not self._errands[key].done():
            raise _NotYet
        return self._errands.pop(key).result()

    def _apply(self, request: Message, errors: list[str]) -> bool:
        """Apply each action that is next in line; returns whether one has to wait."""
        if not request["actions"]:
            return False
        with self._session.editing():
            for number, action in enumerate(request["actions"], request["first"]):
                if number == self._applied + 1:
                    try:
                        self._actions.apply(**action)
                    except _NotYet:
                        return True
                    except Exception as error:  # it is reported, and those after it go ahead
                        errors.append(explain(error))
                    self._applied = number
        return False

    def _locate(self, request: Message, reply: Message) -> bool:
        """Tell the view which image and slice to show; returns whether it shows that image already."""
        session, index = self._session, self._session.index
        if not self._greeted or request["image"] is None:
            reply["names"] = session.gallery.titles
        jump, self._actions.slice = self._actions.slice if self._greeted else session.slice, None
        self._greeted, self._unreadable = True, None
        try:
            image = session.gallery.image(index)
            if request["image"] != index:
                reply["image"] = tiles.describe(image, index, session.gallery.titles[index])
        except (ValueError, OSError, ImportError, MemoryError) as error:
            self._unreadable, reply["image"] = explain(error), None
            return False
        session.slice = min(request["slice"] if jump is None else jump, image.extent[0] - 1)
        if jump is not None and session.slice != request["slice"]:
            reply["slice"] = session.slice
        return request["image"] == index

    def _order(self, names: list[TileName], drawing: bool) -> Overlay | None:
        """Have the worker draw the overlay, unless it is at it already or there is none."""
        session, problem = self._session, self._session.problem()
        wanted = tuple(name for name in names if name.layer not in ("picture", "seeds"))
        if session.raster(DONE, session.index).tiles:
            wanted = tuple(name for name in wanted if name.layer != "labels")
        order = Order(problem, session.index, session.slice, wanted, not drawing)
        backbone_is_here = not session.engine.loading and not session.engine.failure
        if self._ordered and (self._ordered.order != order or (self._ordered.preview and backbone_is_here)):
            self._ordered.stale, self._ordered = True, None
        if not (wanted and problem.solvable):
            self._drawn = None
        elif not self._ordered:
            self._ordered = Overlay(order)
            worker.submit(self._ordered.draw, session.engine, partial(setattr, self, "_drawn"))
        return self._ordered

    def _read_pictures(self, names: list[TileName], errors: list[str]) -> tuple[dict[TileName, bytes], bool]:
        """The picture tiles that are ready, and whether there are more to come."""
        for name in self._pictures.keys() - names:
            self._pictures.pop(name).cancel()
        if not self._pictures:
            self._pictured_at = monotonic()
        for name in names:
            if name not in self._pictures:
                self._pictures[name] = _readers.submit(tiles.picture, self._session.gallery.image(name.image), name)
        wait([*self._pictures.values(), *self._errands.values()], _BRIEF_WAIT)
        found: dict[TileName, bytes] = {}
        for name in names:
            if self._pictures[name].done() and sum(map(len, found.values())) < _REPLY_BYTES:
                try:
                    found[name] = self._pictures.pop(name).result()
                except Exception as error:  # a lazy image's chunk can fail in its library's own ways
                    errors.append(f"Part of the image could not be read. {explain(error)}")
        if found:
            self._pictured_at = monotonic()
        return found, bool(self._pictures)

    def _class_tiles(self, names: list[TileName], reply: Message) -> dict[TileName, bytes]:
        """Seeds, and the newest overlay there is: during a slow drag that is a little behind."""
        session, drawn = self._session, self._drawn if self._ordered else None
        rasters = {"seeds": session.raster(SEEDS, session.index)}
        if drawn and drawn.summary and drawn.order.image == session.index:
            reply["summary"] = drawn.summary
        if (done := session.raster(DONE, session.index)).tiles:
            rasters["labels"] = done
            sample = done.read(tiles.slice_window(session.slice, done.extent), sample_step(*done.extent[1:]), False)
            reply["summary"] = {"shares": shares(sample), "reach": "", "coarse": False}
        found = {}
        for name in names:
            if raster := rasters.get(name.layer):
                plane = raster.read(name.window(raster.extent), name.step, thicken=name.layer == "seeds")
                found[name] = tiles.packed(name, plane)
            elif drawn and name in drawn.tiles:
                found[name] = drawn.tiles[name]
            elif name.layer != "picture" and not self._ordered:
                found[name] = b""
        return found

    def _answer(self, question: Message, reply: Message, buffers: list[bytes]) -> bool:
        """Add the answer to `reply`; returns False if it is not ready."""
        session, key, value = self._session, ("question", question["id"]), None
        try:
            if question["type"] == "doubt":
                value = self._later(key, partial(most_doubtful, session, question["image"], question["rank"]))
            else:
                value, content = self._later(key, partial(download, session, question["what"]))
                buffers.append(content)
        except _NotYet:
            return False
        except Exception as error:  # no marks yet, or a model that cannot be saved
            reply["errors"].append(explain(error))
        reply["answer"] = {"id": question["id"], "value": value}
        return True

    def _state(self, current: bool) -> Message:
        session, project, engine = self._session, self._session.project, self._session.engine
        problem, path = session.problem(), project.path
        undo, redo = (last_step(steps, session.gallery.indices) for steps in (project.undo_steps, project.redo_steps))
        if path and path.is_relative_to(Path.cwd()):
            path = path.relative_to(Path.cwd())
        return {
            "revision": session.revision,
            "index": session.index,
            "count": len(session.gallery),
            "classes": [entry._asdict() for entry in session.work.classes],
            "marked": session.marked(SEEDS),
            "done": session.marked(DONE),
            "markedSlices": session.raster(SEEDS, session.index).marked_slices if current else [],
            "undo": undo and undo.label,
            "redo": redo and redo.label,
            "smoothness": float(problem.keywords["smoothness"]),
            "reach": problem.keywords["reach"],
            "solvable": problem.solvable,
            "activity": self._activity(),
            "device": engine.device,
            "project": {"path": path and str(path), "saved": project.saved, "failed": bool(project.failure)},
            "notices": self._notices(),
        }

    def _activity(self) -> str | None:
        engine, ordered = self._session.engine, self._ordered
        if self._pictures and monotonic() > self._pictured_at + _NOTICED:
            return "Reading the image…"
        if engine.starting:
            return "Starting the engine (slow only on first use). You can paint already."
        if engine.loading:
            return "Loading the network. Until it is here, results are made without it."
        if ordered and not ordered.ready.is_set() and monotonic() > ordered.since + _NOTICED:
            return "Segmenting…"
        if self._errands and monotonic() > self._asked_at + _NOTICED:
            return "Working out the full result…"
        return None

    def _notices(self) -> list[Message]:
        session, project, engine = self._session, self._session.project, self._session.engine
        failure, drawn = engine.failure, self._drawn
        found: list[tuple[str, str | None, list[str] | None]] = [
            ("error", project.failure, ["Try again", "save"]),
            ("error", project.damage, None),
            ("error", self._unreadable, None),
            ("error", drawn.error if drawn else engine.trouble, None),
            ("error", f"The network could not be loaded. {explain(failure)}" if failure else None, None),
            ("info", engine.notice, None),
        ]
        for topic, text in list(session.notices.items()):
            kind = "error" if topic in ("settings", "callback") else "info"
            found.append((kind, text, ["Start over", "start_over"] if topic == "restored" else None))
        if session.problem().model:
            found.append(("info", "These labels come from a loaded model, until you paint.", ["Unload", "drop_model"]))
        return [{"id": text, "kind": kind, "text": text, "offer": offer} for kind, text, offer in found if text]
