"""Checks the places and names in a text against the disk. That proves the place, not the claim."""

from live_memory.answer.citations.checker import Checked, Given, check
from live_memory.answer.citations.lines import Citation
from live_memory.answer.citations.places import places_in

__all__ = ["Checked", "Citation", "Given", "check", "places_in"]
