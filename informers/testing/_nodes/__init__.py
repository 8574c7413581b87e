"""A scheduler and kubelets that run no containers. They play on the fake and on a real control plane."""
