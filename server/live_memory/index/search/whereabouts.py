"""The source of trails, and of where the agent is: its folder and the files that it touched."""

from collections.abc import Iterable, Sequence

from live_memory.index.search.fusion import Fusion
from live_memory.index.search.hits import Hit
from live_memory.index.search.scores import Catalogue, Scores

_RECENT = 0.4  # added to the file that the agent touched last; earlier ones get less
_MAX_RECENT = 20
_WITHIN = 0.4  # added to every file under the session's folder
_TRAIL = 1.0  # added to a place of a trail that scores 1
_SURE = 0.4  # a place that scores this leads the results
_MAX_SURE = 10
_PER_PLACE = 2  # chunks


def recent(catalogue: Catalogue, paths: Sequence[str]) -> Scores:
    files = catalogue.file_ids(paths[:_MAX_RECENT]).values()
    return Scores(files={file: _RECENT / rank**0.5 for rank, file in enumerate(files, 1)})


def within(catalogue: Catalogue, folder: str) -> Scores:
    if not folder:
        return Scores()
    # "0" is the character after "/".
    query = "SELECT id FROM files WHERE path > ? AND path < ?"
    rows = catalogue.db.execute(query, (f"{folder}/", f"{folder}0"))
    return Scores(files={file: _WITHIN for (file,) in rows})


def trail(catalogue: Catalogue, fusion: Fusion, places: Iterable[Hit]) -> Scores:
    """A place may be a whole file, of which the parts that fit this question are taken."""
    scores: dict[int, float] = {}
    sure: list[int] = []
    for place in places:
        for file in catalogue.file_ids([place.path]).values():
            inside = catalogue.overlapping(file, place.span)
            for chunk in fusion.best(_PER_PLACE, inside):
                scores[chunk.id] = max(scores.get(chunk.id, 0.0), _TRAIL * place.score)
                if place.score >= _SURE:
                    sure.append(chunk.id)
    return Scores(scores, first=tuple(sure[:_MAX_SURE]))
