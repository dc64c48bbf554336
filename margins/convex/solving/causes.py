"""The likely reasons why an answer has no proof, in the words of a warning or an error."""


# Why a point is not certified

FEW_DIGITS = (
    "Either the solver stopped early or double precision ran out of digits. Scale the columns and the constraints; in "
    "a classifier, try a smaller cost or a larger budget."
)
NO_INTERIOR = (
    "No strictly feasible point was found, so Slater's condition seems to fail. Then it may be that no multiplier "
    "exists, however large, or that there is a duality gap, or no feasible point at all. The value and the multipliers "
    "are only where the solver stopped. If a constraint can hold only with equality, state that equality instead."
)
NOT_ATTAINED = (
    "The variables are very large, so the optimum may not be attained: the value may go on improving as they grow. "
    "Bound them, or charge for them in the objective. Otherwise double precision has too few digits for these units."
)
INTEGER = "An integer model has no dual to prove it optimal."

# Why there is no point at all

NO_START = (
    "There is no optimum. The objective would improve for ever from any feasible point, but no such point could be "
    "confirmed: the constraints leave no strictly feasible point, and perhaps none at all."
)
UNPROVED = {  # by what the solver claimed
    "infeasible": (
        "No answer was found. The solver saw no feasible point, but its proof of that does not hold. Either the "
        "constraints miss each other by next to nothing, with no strictly feasible point, or the answer is too large "
        "for the digits of double precision. Rescale the problem, or loosen a constraint."
    ),
    "unbounded": (
        "No answer was found. The solver saw the objective improve without end, but its proof of that does not hold. "
        "Either the optimum is not attained, and may be infinite, or the answer is too large for the digits of double "
        "precision. Bound the variables, or scale the columns."
    ),
}
