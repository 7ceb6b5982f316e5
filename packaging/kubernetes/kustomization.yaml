# docs/link.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ganglion
resources:
  - gmetad.yaml
  - gmond.yaml
images:
  - name: ganglion
    newName: registry.example.org/ganglion # where you have pushed the image
