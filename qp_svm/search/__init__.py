"""Search for a candidate optimum. No result is trusted until `qp_svm.proof` has checked it."""
