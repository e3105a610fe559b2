from .testing import ParityError as ParityError
from .testing import assert_parity as assert_parity
