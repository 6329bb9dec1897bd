"""The paper's method: Eq. 4's problem, and the solvers that learn the transfer T."""
