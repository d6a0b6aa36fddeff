"""Finding a candidate optimum. Nothing here is trusted: `qp_svm.proof` checks the result."""
