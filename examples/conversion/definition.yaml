apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:  # and a caBundle, which cert-manager can inject
        service: {name: gadget-conversion, namespace: shop, port: 8443}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [address]
              properties:
                # A real one needs a pattern here: what v1 lets in, the other versions must be able to show.
                address: {type: string}
    - name: v2
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec: &endpoint
              type: object
              required: [host, port]
              properties:
                host: {type: string}
                port: {type: integer}
    - name: v3
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [endpoints]
              properties:
                endpoints: {type: array, minItems: 1, items: *endpoint}
