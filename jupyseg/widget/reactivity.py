"""Rerunning the cells of a marimo notebook that depend on a widget."""

import sys

import anywidget


def rerun_dependent_cells(widget: anywidget.AnyWidget, client: str) -> None:
    """Under marimo, rerun the cells that name `widget`. Call it while handling a request of the view `client`."""
    if (marimo := sys.modules.get("marimo")) and marimo.running_in_notebook():
        from marimo._runtime.context import get_context

        context = get_context()
        # marimo's public way is a trait that the browser sets, but that serves only `mo.ui.anywidget(widget)`.
        if any(isinstance(own, marimo.ui.anywidget) and own.widget is widget for own in context.globals.values()):
            widget.send({"rerun": client})
        else:
            context.register_state_update(widget)  # as if it were a `mo.state`
