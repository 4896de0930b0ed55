"""Users' files to plain records."""

from .account import Account
from .files import StrPath, atomic_path, read_text
from .table import Table, read_table
from .yaml_tree import read_yaml

__all__ = ["Account", "StrPath", "Table", "atomic_path", "read_table", "read_text", "read_yaml"]
