"""The kernel's end of the protocol in js/protocol.d.ts: one request in, one reply out.

Replies come from the message handler, since some hosts drop those sent from other threads. So slow work runs
elsewhere, the reply says "not yet", and the browser asks again.
"""

from __future__ import annotations

import zlib
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any

from ..project.raster import Raster
from ..project.regions import outside_in
from ..project.state import OUTSIDE
from ..session import proposals
from ..session.display import Planes
from ..session.doubt import most_doubtful
from ..session.downloads import download
from ..session.errors import IMAGE_ERRORS, explain
from ..session.session import Session
from ..session.threads import NotReadyError, SlowCalls, first_picture_sent
from . import tiles
from .action_queue import ActionQueue
from .overlay import OverlayScheduler
from .pictures import PictureReader
from .status import status
from .tiles import Tile, TileName

Message = dict[str, Any]

# The handler holds up the kernel, so it waits no longer than this for a result, or for anything else.
_SOLVE_WAIT, _BRIEF_WAIT = 0.3, 0.04
# Milliseconds between requests. Each takes time from the worker, so they are rarer while a large image fills in.
_SOON, _WHILE_FILLING, _LATER = 10, 60, 100
_NOTICED = 0.6  # a wait longer than this gets a message
# Jupyter's websocket leaves Nagle's algorithm on, so a small reply waits for the "busy" message before it to be
# acknowledged, which the browser's system puts off for 40 ms. One full TCP segment ends the wait; on a network
# most replies fill one, but between two programs on one machine it takes this much.
_SEGMENT_BYTES = 66_000


class Exchange:
    """Turns each request of the view `client` into a reply."""

    def __init__(self, session: Session, client: str) -> None:
        self._session = session
        self._slow_calls, self._outlines = SlowCalls(), SlowCalls()
        self._queue = ActionQueue(session, client, self._slow_calls)
        self._pictures = PictureReader(session.gallery)
        self._overlays = OverlayScheduler(session)
        # The layers as the last reply had them, and its tiles of those.
        self._held: dict[str, Raster] = {}
        self._held_tiles: dict[TileName, Tile] = {}
        self._greeted = False
        self._unreadable: str | None = None

    def reply(self, request: Message) -> tuple[Message, list[bytes]]:
        """The `Reply` to a request, and its buffers."""
        session, engine = self._session, self._session.engine
        reply: Message = {"client": request["client"], "id": request["id"], "errors": [], "tiles": []}
        buffers: list[bytes] = []
        if request["image"] is None:
            session.project.pull()
        else:
            session.display.planes = Planes(**request["planes"])
        if request["image"] is not None and request.get("display"):
            with suppress(*IMAGE_ERRORS):  # `_locate` reports it
                session.display.take(session.gallery.image(request["image"]), **request["display"])
        waiting = self._queue.apply(request["first"], request["actions"], reply["errors"])
        training = session.training.progress is not None  # if it ends during this reply, the view asks once more
        current = self._locate(request, reply)
        names = {TileName.parse(text): text for text in request["tiles"]} if current else {}
        overlay = (
            self._overlays.request(list(names), request["drawing"], self._queue.actions.focus) if current else None
        )
        if request["actions"]:  # while the worker solves, so that a stroke is on disk when its overlay shows
            self._queue.save(request["drawing"])

        self._pictures.want([name for name in names if name.layer == "picture"])
        wait([*self._pictures.reading.values(), *self._slow_calls.running.values()], _BRIEF_WAIT)
        found = {name: Tile(data) for name, data in self._pictures.collect(reply["errors"]).items()}
        fetching = bool(self._pictures.reading)
        if found and not fetching:
            first_picture_sent.set()
        if overlay and not (found and engine.starting):
            hurried = bool(found) or fetching or engine.starting
            if overlay.ready.wait(_BRIEF_WAIT if hurried else _SOLVE_WAIT):
                overlay.finished.wait(_BRIEF_WAIT / 2)  # tiles that are at hand spare a flash of pending ones
        solving = overlay is not None and not overlay.finished.is_set()
        # Before the tiles and the summary are read, so that the view asks again unless they are the last.
        unfinished = overlay is not None and (
            overlay.working
            or overlay.cache.carried
            or (overlay.cache.without_backbone and not engine.segmenters.failure)
        )
        if current:
            found |= self._layer_tiles(list(names)) | self._overlay_tiles(names, reply)
            reply["summary"] = overlay.summary() if overlay and not overlay.error else None
        for name, tile in found.items():
            if (version := zlib.crc32(tile.data)) != request["tiles"][names[name]]:
                reply["tiles"].append([names[name], version, tile.encoding])
                buffers.append(tile.data)
        if current:
            waiting |= not self._proposal(reply)
        if request["question"]:
            waiting |= not self._answer(request["question"], reply, buffers)
        if request["pad"]:
            buffers.append(bytes(max(0, _SEGMENT_BYTES - sum(map(len, buffers)))))

        answered = self._overlays.answered
        errors = [self._unreadable or (answered.error if answered else engine.start_error)]
        state = status(session, current, self._activity(), errors, bool(answered and answered.cache.selected))
        behind = solving or fetching or waiting or bool(reply.get("image")) or "slice" in reply
        again = _LATER if behind or unfinished or state["activity"] or training else None
        if fetching or (behind and not engine.starting):
            again = _WHILE_FILLING if overlay and solving and overlay.ready.is_set() and not fetching else _SOON
        reply |= {"ack": self._queue.applied, "state": state, "settled": not behind, "again": again}
        return reply, buffers

    def close(self) -> None:
        self._overlays.stop()

    def _locate(self, request: Message, reply: Message) -> bool:
        """Tell the view which image and slice to show; returns whether it shows that image already."""
        session, index, actions = self._session, self._session.index, self._queue.actions
        if not self._greeted or request["image"] is None:
            reply["names"] = session.gallery.titles
        if not self._greeted or (request["image"] is None and not self._unreadable):
            reply["resume"] = {
                "zoom": session.display.zoom,
                "planes": session.display.planes._asdict(),
                **session.display.record()["style"],
            }
            self._greeted = False
        changed, actions.slice = actions.slice, None
        z = request["slice"] if self._greeted else session.slice
        self._greeted, self._unreadable = True, None
        session.identify([index])
        try:
            key, image = session.annotations.catalogue.key(index), session.gallery.image(index)
            if request["image"] != index:
                reply["image"] = tiles.describe(image, index, session.gallery.titles[index], key, session.display)
        except IMAGE_ERRORS as error:
            self._unreadable, reply["image"] = explain(error), None
            return False
        session.slice = min(z, image.extent[0] - 1)
        plane = session.plane
        if changed is not None and changed != plane.at:
            reply["slice"] = changed, plane.axis
            session.slice = session.slice if plane.axis else changed
        elif z != request["slice"]:
            reply["slice"] = session.slice, 0
        return request["image"] == index

    def _layer_tiles(self, names: list[TileName]) -> dict[TileName, Tile]:
        """Tiles of the project's layers."""
        session, found = self._session, {}
        rasters = {layer.name: raster for layer, raster in session.annotations.layers(session.index).items()}
        held = {
            name: tile for name, tile in self._held_tiles.items() if rasters.get(name.layer) == self._held[name.layer]
        }
        for name in names:
            if raster := rasters.get(name.layer):
                window = name.window(session.gallery.image(session.index).extent)
                read = partial(outside_in, raster) if name.layer == OUTSIDE.name else raster.blocks
                found[name] = held.get(name) or tiles.as_runs(read(window, name.cell))
            elif name.layer not in ("picture", *tiles.OVERLAYS):
                found[name] = Tile(b"")
        self._held, self._held_tiles = rasters, {name: tile for name, tile in found.items() if name.layer in rasters}
        return found

    def _overlay_tiles(self, names: dict[TileName, str], reply: Message) -> dict[TileName, Tile]:
        """The best tiles that there are of the overlay. `reply` gets which of them are final."""
        best = {name: self._overlays.tile(name) for name in names if name.layer in tiles.OVERLAYS}
        reply["final"] = {names[name]: final for name, (_, final) in best.items()}
        return {name: tile for name, (tile, _) in best.items() if tile}

    def _proposal(self, reply: Message) -> bool:
        """Add the `Proposal` on the image on show, if it has one; returns False if its outline is not ready."""
        session = self._session
        if not (prompts := proposals.proposed(session).get(session.index)):
            return True
        value = next((entry.value for entry in session.state.classes if entry.name == prompts.name), None)
        reply["proposal"] = own = {**prompts._asdict(), "image": session.index, "value": value, "outline": None}
        try:
            find = proposals.finder(session, session.index, prompts)
            found = self._outlines.result((session.index, repr(prompts)), find, _BRIEF_WAIT)
        except NotReadyError:
            return False
        except Exception as error:  # SAM may be missing by now
            reply["errors"].append(explain(error))
            return True
        own["outline"] = tiles.outline(found, prompts.plane)
        return True

    def _answer(self, question: Message, reply: Message, buffers: list[bytes]) -> bool:
        """Add the answer to `reply`; returns False if it is not ready."""
        session, key = self._session, ("question", question["id"])
        value: Any = None
        try:
            if question["type"] == "doubt":
                value = self._slow_calls.result(
                    key, partial(most_doubtful, session, question["image"], question["rank"], question["axis"])
                )
            else:
                file = self._slow_calls.result(key, partial(download, session, question["what"], question["done"]))
                value = file.name
                buffers.append(file.content)
                reply["errors"] += [file.problems] if file.problems else []
        except NotReadyError:
            return False
        except Exception as error:  # no marks yet, or a model that cannot be saved
            reply["errors"].append(explain(error))
        reply["answer"] = {"id": question["id"], "value": value}
        return True

    def _activity(self) -> str | None:
        """What the view is waiting for, if that takes long enough to notice."""
        engine, overlay, noticed = self._session.engine, self._overlays.requested, monotonic() - _NOTICED
        if self._pictures.reading and self._pictures.since < noticed:
            return "Reading the image…"
        if engine.starting:
            return "Starting the engine (slow only on first use). You can paint already."
        if engine.segmenters.loading and self._slow_calls.running:
            return "Loading the network…"
        if engine.segmenters.loading:
            return "Loading the network. Until it is here, results are made without it."
        if overlay and not overlay.ready.is_set() and overlay.since < noticed:
            return "Segmenting…"
        if self._slow_calls.running and self._slow_calls.since < noticed:
            return "Working out the full result…" if "action" in self._slow_calls.running else "Working…"
        return None
