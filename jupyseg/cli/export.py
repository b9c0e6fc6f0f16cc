"""Export what was annotated in the widget, such as a training set."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the folder that was given to annotate")
    parser.add_argument(
        "--project", type=Path, metavar="FILE", help="by default, the widget's own choice in ./.jupyseg/"
    )
    parser.add_argument("--done", action="store_true", help="only the images that are marked as done")
    options.add_exports(parser)


def run(arguments: Namespace) -> int:
    from ..io.readers.folders import is_folder
    from ..project import store
    from ..session.exports import as_results
    from ..session.session import Session

    if not is_folder(arguments.folder):
        raise NotADirectoryError(f"There is no folder {arguments.folder}.")
    if arguments.project:
        if not arguments.project.is_file():
            raise FileNotFoundError(f"There is no file {arguments.project}.")
        try:  # first, since a session would move a damaged file aside
            with store.transaction(arguments.project, writing=False) as file:
                file.outline()
        except store.DamagedError as error:
            raise ValueError(f"{arguments.project} is not a project, or is damaged ({error}).") from error
    session = Session(arguments.folder, None, arguments.project or True, {})
    session.find_all_marks()
    if not session.project.on_disk:
        raise ValueError(
            f"No project here knows {arguments.folder}. Run this where the notebook is, or name one with --project."
        )
    exports = options.exports(arguments, session.state.classes)
    results = as_results(session, arguments.done)
    failed = options.save_all(results, exports)
    print(f"{len(results)} of {len(session.gallery)} images exported" + ", apart from those that failed" * failed)
    return int(failed)
