"""What a journal says about trades, costs and profit: as JSON, a table, CSV or a page."""
