"""From a kubeconfig, a service account or an ApiClient to HTTP requests that can be interrupted."""
