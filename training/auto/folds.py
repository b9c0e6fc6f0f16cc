"""The folds of the cross-validation. They are cut by source, so that no specimen or scan is in two of them."""

from zlib import crc32

FOLDS = 3
# Each experiment with every name that it has in any suite. The two sets of fluorescent nuclei are too alike to part.
_EXPERIMENTS = (
    "alloys alloy em blood WBC ACDC BTCV HipXRay",
    "coating histology cracks CAMUS CHAOS PanDental STARE",
    "sandstone nuclei u2os dark large stain OASIS OCTA500 PAXRay SCD",
)
_FOLD = {source: fold for fold, sources in enumerate(_EXPERIMENTS) for source in sources.split()}


def fold_of(suite: str, name: str) -> int:
    """The fold of the problem `name` in the folder `suite`, such as "medical" or "series/em"."""
    if suite.startswith("series/"):
        return _FOLD[suite.removeprefix("series/")]
    if suite in ("medical", "micro", "instances", "instances-training"):
        return _FOLD[name.partition("_")[0]]
    photo = name.rpartition("_")[0] if suite == "icgbench" else name  # several people marked each of its photos
    return crc32(photo.encode()) % FOLDS
