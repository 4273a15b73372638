"""Delimited tables: read as people and spreadsheets save them, and written so that text stays text."""

from mgpvol.backbone.tables.header import Layout, find_header
from mgpvol.backbone.tables.reading import MAX_MEGABYTES, read_table
from mgpvol.backbone.tables.table import Table
from mgpvol.backbone.tables.writing import write_table

__all__ = ["MAX_MEGABYTES", "Layout", "Table", "find_header", "read_table", "write_table"]
