"""CRD conversion: the wire types, the rules, and the webhook."""
