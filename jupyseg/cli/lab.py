"""Open JupyterLab on a notebook that is ready to paint in, by default a sample photo. Options go to JupyterLab."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Sequence
from itertools import count
from pathlib import Path

from ..core.extras import require


def add_arguments(parser: ArgumentParser) -> None:
    # The image is no argument of the parser's, which would take the 8888 of `--port 8888` for it.
    parser.usage = "%(prog)s [-h] [IMAGE or FOLDER] [JupyterLab's options]"
    parser.set_defaults(passed_on=[])


def run(arguments: Namespace) -> int:
    jupyterlab = require("jupyterlab.labapp", "lab", "jupyseg lab")
    source, options = _split(arguments.passed_on, jupyterlab.LabApp.flags)
    notebook = write_notebook(source)
    print(f"Opening {notebook}")
    jupyterlab.main([str(notebook), *options])
    return 0


def _split(words: Sequence[str], flags: Collection[str]) -> tuple[Path | None, list[str]]:
    """The image or folder, and JupyterLab's options. Each of those takes a value, unless it is one of the `flags`."""
    sources: list[str] = []
    options: list[str] = []
    awaits_value = False
    for word in words:
        is_option = word.startswith("-")
        (options if is_option or awaits_value else sources).append(word)
        awaits_value = is_option and "=" not in word and word.lstrip("-") not in flags
    if len(sources) > 1:
        raise ValueError(f"lab opens one image or one folder, not {len(sources)}: {', '.join(sources)}.")
    return Path(sources[0]) if sources else None, options


def write_notebook(source: Path | None) -> Path:
    """The notebook for `source` in the working folder. One that exists is the user's, and is not changed."""
    import nbformat
    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

    from ..io.readers.folders import image_files, is_folder
    from ..io.readers.images import read_image
    from ..io.writers.atomic import atomic_path

    if source is None:
        imports, image = "from skimage import data\n\nimport jupyseg", "data.coffee()"
    else:
        imports, image = "import jupyseg", repr(source.as_posix())
    cells = ["w.result.areas()", 'w.result.save("labels.tif")\nw.result.model.save("model.jupyseg")']
    if source and is_folder(source):
        if not image_files(source):
            raise ValueError(f"There are no images in {source}.")
        cells = ['w.export("labels")', 'w.result[0].model.save("model.jupyseg")']
    elif source:
        read_image(source)  # a file that cannot be read is better named here than in a traceback

    stem = "jupyseg" + (f"-{source.resolve().stem}" if source else "")
    for number in count(1):
        path = Path(f"{stem}{f'-{number}' * (number > 1)}.ipynb")
        if not path.exists():
            break
        if nbformat.read(path, 4).metadata.get("jupyseg") == {"image": image}:
            return path
    notebook = new_notebook(
        cells=[
            new_markdown_cell(
                "Run the next cell (Shift+Enter) and paint a stroke in each class. Digits pick a class, and `?` "
                "lists the keys. Strokes are saved as you go. The cells after it measure and save the result."
            ),
            new_code_cell(f'{imports}\n\nw = jupyseg.annotate({image}, classes=["background", "object"])\nw'),
            *map(new_code_cell, cells),
        ],
        metadata={
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
            "jupyseg": {"image": image},
        },
    )
    with atomic_path(path) as draft:
        nbformat.write(notebook, draft)
    return path
