"""After a tool, and FileChanged: tell the inbox which lines the agent saw, and never their text."""

import os
import sys

sys.path.insert(0, os.path.dirname(__file__))
import event as hook

# Python compiles a script at every run but a module only once, so the work is done there.
from live_memory.boot.shown.observer import observe

hook.run(lambda event: observe(event, hook.project(event)))
