from .errors import RError as RError
from .session import Session as Session
from .stack import Stack as Stack
from .transcript import Transcript as Transcript
