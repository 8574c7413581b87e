apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.twins.example.com}
spec:
  group: twins.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wdg], categories: [twins]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .status.selector}
    selectableFields: [{jsonPath: .spec.colour}, {jsonPath: .spec.size}, {jsonPath: .spec.lit}]
    additionalPrinterColumns:
    - {name: Colour, type: string, jsonPath: .spec.colour}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          metadata: {type: object, properties: {name: {type: string, maxLength: 40}}}
          spec:
            type: object
            properties:
              size: {type: integer, minimum: 0, maximum: 100, default: 1}
              colour: {type: string, enum: [red, blue]}
              lit: {type: boolean}
              small: {type: integer, format: int32, minimum: 0}
              amount: {type: string, format: quantity}
              weight: {type: number, minimum: 0, exclusiveMinimum: true, multipleOf: 0.5}
              code: {type: string, pattern: '^[[:lower:]]+\d?$', minLength: 2, maxLength: 5}
              note: {type: string, nullable: true, default: none}
              port: {x-kubernetes-int-or-string: true}
              since: {type: string, format: date-time}
              address: {type: string, format: ipv4}
              tags: {type: array, items: {type: string}, x-kubernetes-list-type: set, maxItems: 3}
              steps: {type: array, items: {type: string}, minItems: 1}
              options: {type: object, additionalProperties: {type: string}, maxProperties: 3}
              sealed: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
              inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
              limits:
                type: object
                properties: {low: {type: integer, default: 2}, high: {type: integer}}
              source:
                type: object
                properties: {url: {type: string}, path: {type: string}}
                oneOf: [{required: [url]}, {required: [path]}]
              parts:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties: {name: {type: string}, count: {type: integer, default: 1}, kind: {type: string}}
          status:
            type: object
            properties:
              size: {type: integer}
              selector: {type: string}
              phase: {type: string, enum: [New, Done]}
              conditions:
                type: array
                items:
                  type: object
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type: {type: string}
                    status: {type: string}
                    reason: {type: string, minLength: 1}
                    message: {type: string}
                    lastTransitionTime: {type: string, format: date-time}
  - name: v2beta1
    served: true
    storage: false
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties: {size: {type: integer}, shape: {type: string, default: round}}
  - name: v1alpha1
    served: false
    storage: false
    schema: {openAPIV3Schema: {type: object}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: blobs.twins.example.com}
spec:
  group: twins.example.com
  scope: Namespaced
  names: {kind: Blob, plural: blobs}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: regions.twins.example.com}
spec:
  group: twins.example.com
  scope: Cluster
  names: {kind: Region, plural: regions, listKind: Regions}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {zone: {type: string}}}
          status: {type: object, default: {phase: New}, properties: {phase: {type: string}}}
