"""The work queue, which controllers put between events and their reconciling."""
