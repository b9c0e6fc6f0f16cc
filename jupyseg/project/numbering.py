"""A project in one widget's class values.

A project stores each class under a number that stays as it is. Each widget maps those numbers to the values of its
own call, so a call with the classes in another order changes no value in any other widget or kernel.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from ..core.classes import LabelClass
from .classes import IDENTITY, inverted, is_unnamed, matches, permutation, with_class, with_names
from .project import Project
from .state import ProjectState, apply, difference, renumbered


class NumberedProject:
    """Reads and changes `project` in class values, which at first are those of the last call that declared any."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._renumberings_seen = 0
        self._stored = self._shown = ProjectState()  # the last state that was read, and the same in our values
        declared = {number: value for number, (value, _) in project.state.record("declared").items()}
        others = {n: value for n, value in project.state.record("values").items() if value not in declared.values()}
        self._use(permutation({int(number): value for number, value in (others | declared).items()}))

    @property
    def state(self) -> ProjectState:
        """The project's state, with this widget's values in place of the stored numbers."""
        with self.project.lock:
            for table in self.project.renumberings[self._renumberings_seen :]:
                self._use(self._values[inverted(table)])
            stored = self.project.state
            if self._same_numbers:
                return stored
            if stored is not self._stored:
                self._shown = apply(self._shown, renumbered(difference(self._stored, stored), self._values))
                self._stored = stored
            return self._shown

    def change(self, state: ProjectState, label: str | None, gesture: str | None = None) -> None:
        """`Project.change`, for a state that was made from `self.state`."""
        if not self._same_numbers:
            state = apply(self.project.state, renumbered(difference(self.state, state), inverted(self._values)))
        self.project.change(state, label, gesture)

    def declare(
        self,
        classes: Sequence[LabelClass],
        fixed: Collection[int] = (),
        is_foreign: Callable[[int], bool] = lambda value: False,
    ) -> dict[str, str]:
        """Give each of a call's `classes` its value, and return {old name: new name} for those that were renamed.

        Marks follow their class's name. A new name at the value of one that is no longer listed renames that class,
        unless `is_foreign(value)`. The classes at the values in `fixed` keep them, and take the call's names.
        If `classes` are those of the last call, nothing changes, so edits made in the widget stand.
        """
        state = self.state
        before = {int(value): entry for value, entry in state.record("declared").items()}
        if sorted(before.values()) == [[entry.value, entry.name] for entry in classes]:
            return {}
        present, wanted = {c.value: c for c in state.classes}, {c.value: c.name for c in classes}
        moves = matches(state, classes, set(fixed) & present.keys() & wanted.keys())
        names = {
            value: wanted[target]
            for value, target in moves.items()
            if is_unnamed(present[value]) or (value in fixed and before.get(value) != [value, wanted[value]])
        }
        for value in before.keys() & present.keys() - moves.keys():
            if (target := before[value][0]) in wanted.keys() - moves.values() and not is_foreign(value):
                moves[value], names[value] = target, wanted[target]
        if dropped := before.keys() - moves.keys():
            state = state.updated("classes", dict.fromkeys(map(str, dropped - state.used_values())))
        self.change(with_names(state, names), None)

        used = {*(entry.value for entry in self.state.classes), *self._values[self.project.numbers_in_history].tolist()}
        self._use(permutation(moves, wanted, used)[self._values])
        state = self.state
        for entry in classes:
            if entry.value not in moves.values():
                state = with_class(state, *entry)
        self.change(state.with_record("declared", {str(v): [v, name] for v, name in wanted.items()}), None)
        values = {str(number): int(self._values[number]) for number in np.flatnonzero(self._values != IDENTITY)}
        self.project.change(self.project.state.with_record("values", values), None)
        named = (present[value] for value in names if not is_unnamed(present[value]))
        return {entry.name: names[entry.value] for entry in named if entry.name != names[entry.value]}

    def _use(self, values: np.ndarray) -> None:
        """Take `values[number]` as the value of each stored class number."""
        self._values, self._same_numbers = values, bool((values == IDENTITY).all())
        self._stored = self._shown = ProjectState()
        self._renumberings_seen = len(self.project.renumberings)
