"""The module with each SVM's `primal` and `dual`. The usual C-SVC (hinge, free b) needs none."""

from qp_svm.programs import epsilon_svr, nu_svc, nu_svr, one_class, variants

OTHER_PROGRAMS = {
    "c-svc": variants,
    "nu-svc": nu_svc,
    "epsilon-svr": epsilon_svr,
    "nu-svr": nu_svr,
    "one-class": one_class,
}
