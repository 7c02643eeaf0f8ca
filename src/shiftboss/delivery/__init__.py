"""From a proposal, through its checks and its gate, to the write that the daemon performs."""
