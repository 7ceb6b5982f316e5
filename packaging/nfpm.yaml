# One package. packaging/build sets the variables and gathers its files.
name: ${PACKAGE}
version: ${VERSION}
arch: ${ARCH}
section: net
maintainer: The Ganglion project
homepage: https://github.com/ganglion/ganglion
description: |-
  ${SUMMARY}
  Ganglion monitors clusters and grids. It speaks Ganglia's protocols and keeps
  a Ganglia site's configuration and history.
suggests:
  - ${SUGGESTS}
contents:
  - src: tree/
    dst: /
    type: tree
scripts:
  postinstall: postinstall
  preremove: preremove
  postremove: postremove
deb:
  compression: xz
overrides:
  deb:
    depends: [passwd, init-system-helpers]
  rpm:
    depends: [/usr/sbin/useradd]
