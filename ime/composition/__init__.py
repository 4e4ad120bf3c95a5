"""The parts of a `Session`: the preedit, the candidate list and one key handler per input type."""
