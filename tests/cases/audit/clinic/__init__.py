"""A booking service: types that arrive by indirect ways. Input for static analysis only."""

from .db import *
