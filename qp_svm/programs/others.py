"""For every problem but the plain C-SVC, the file that states its `primal` and its `dual`."""

from qp_svm.programs import epsilon_svr, nu_svc, nu_svr, one_class, variants

OTHER_PROGRAMS = {
    "c-svc": variants,
    "nu-svc": nu_svc,
    "epsilon-svr": epsilon_svr,
    "nu-svr": nu_svr,
    "one-class": one_class,
}
