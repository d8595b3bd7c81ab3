//! What the HTML report draws of a run, aggregated so that its size does not follow the task count.
