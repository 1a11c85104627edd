"""A model and its evaluation as one page: `contents` makes plain data, and `render` the HTML."""
