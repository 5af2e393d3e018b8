"""The source of meaning: the chunks whose vectors are nearest to the question's."""

from live_memory.index.embedding.vectors import Similar
from live_memory.index.search.scores import Scores, file_of

KEPT = 1000  # chunks; the last of them is taken to be unrelated
# The cosine of texts that have nothing in common, where there are too few chunks to show it.
_UNRELATED = 0.15
_CONVINCING = 0.25  # how far above that the best must be to count in full
# A chunk that has no vector, or none yet, would probably have scored this share of its words.
_ASSUMED = 0.25


def scores(similar: Similar, words: Scores, weight: float) -> Scores:
    if not similar.chunks:
        return Scores()

    cosines = list(similar.chunks.values())
    floor = _UNRELATED
    if len(cosines) == KEPT:
        floor = cosines[-1]
    scale = weight / max(cosines[0] - floor, _CONVINCING)

    chunks = {}
    for chunk, cosine in similar.chunks.items():
        if cosine > floor:
            chunks[chunk] = (cosine - floor) * scale
    for chunk, score in words.chunks.items():
        if file_of(chunk) not in similar.files:
            chunks[chunk] = _ASSUMED * weight * score
    return Scores(chunks)
