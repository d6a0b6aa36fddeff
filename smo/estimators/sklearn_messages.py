"""Messages copied from scikit-learn, because users' warning filters match their text."""

STOPPED_EARLY = (
    "Solver terminated early (max_iter={}).  "
    "Consider pre-processing your data with StandardScaler or MinMaxScaler."
)
NO_WEIGHT = "Invalid input - all samples have zero or negative weights."
ONE_CLASS = "Invalid input - all samples with positive weights belong to the same class"
INFEASIBLE = "specified nu is infeasible"
ALTERED = "The internal representation of {} was altered"
DEPRECATED = "Attribute `{}` was deprecated"
NO_PROBABILITIES = "predict_proba is not available when fitted with probability=False"
