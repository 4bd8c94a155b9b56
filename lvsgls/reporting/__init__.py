"""Statistics, tables, figures and the page. The only user of pandas and matplotlib."""
