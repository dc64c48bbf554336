"""An answer that can make its own KKT table. The table may need a second solve, so it lies above the solver."""

import pandas as pd

from margins.convex.analysis.kkt import kkt_table
from margins.convex.solving import certificate
from margins.convex.solving.certificate import freeze as freeze


class Answer(certificate.Answer):
    def kkt(self) -> pd.DataFrame:
        """A row for each entry of each constraint: its slack, its multiplier, their product, and whether it is active.

        A cone is one entry, and a semidefinite constraint has one for each eigenvalue.
        """
        return kkt_table(self.statement(), self.values, self.multipliers)
