"""`qp-svm init`: find out how a solver is called and where its answer is, by trying.

Only `init` searches; `check` does not. Names suggest what to try, and the results decide. In these
files, the model is f(x) = g(x) + b, so g is f without the intercept.

    names         what a name suggests
    samples       the few small problems that are tried
    probing       the solver's process, and the time limits
    entries       which functions and methods may be solvers
    forms         the forms that the data and C may have to take
    kernel_forms  the same, for a kernel
    candidates    what each of a model's numbers could be, by its shape
    choosing      which of them are α, w and b
    rivals        the other numbers that claim to be α, w or b
    predictors    the model's own ways to predict
    trials        one call: run on the samples, and read
    obstacles     why nothing ran, in words
    calls         the state of the search for one entry's call
    penalty       how it takes C
    tuning        its iteration limits and step sizes
    width         the width of an RBF kernel that no parameter sets
    starting      a first call that gives an answer
    improving     the best call: the form of the data, the kernel and the labels
    assumptions   what we assumed about the problem, and no answer confirms
    conventions   the other problems that it may be meant to solve
    kernels       the search for its other kernels
    lines         a line of the file, and a question about one
    predicting    which ways to predict are judged
    disputes      the parts that may only follow another convention than its predictions
    returns       the parts to list, and what only the author can say about them
    settling      the lines of the file, and a last try by `check` itself
    search        the whole search
    writing       qp-svm.toml, and the report
"""

# Written in qp-svm.toml where only the author knows the value. `check` refuses to run with it.
UNANSWERED = "?"
# The same, for a solver that fails anyway. `check` runs without that part, but gives no pass.
POSTPONED = "? later"
