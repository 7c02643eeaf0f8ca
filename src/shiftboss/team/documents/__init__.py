"""Subject documents: folders of Markdown that outlive the agents who work on them."""
