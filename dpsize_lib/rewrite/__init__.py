"""Rewriting texts, or columns of a file, outside any study."""

from dpsize_lib.rewrite.files import rewrite_file
from dpsize_lib.rewrite.naming import create_named_mechanism, named_settings
from dpsize_lib.rewrite.rewriter import Rewriter

__all__ = ["Rewriter", "create_named_mechanism", "named_settings", "rewrite_file"]
