"""Shorter searches, for the tests whose subject is the job and not how well its probes fit.

The tests' rows are easy to tell apart, so a full search never stops early. Here the same code runs
over fewer penalties and epochs. The tests of what a method learns, the guides, and any deployment
that is not forked search in full.
"""

from workers.fitting.solvers import convex, descent


def shorten(set_attribute=setattr):
    set_attribute(convex, "STRENGTHS", (1e-2, 1e-4))
    set_attribute(descent, "_MAX_CHECKS", descent._MIN_CHECKS)
