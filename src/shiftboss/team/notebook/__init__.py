"""An agent's memory: journal, todos, facts, panel and inbox."""
