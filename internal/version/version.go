// Package version names this release.
package version

// Number is what the programs print and write as the XML VERSION. Stock gmetad
// applies obsolete liveness rules to a version that sorts below "2.5".
const Number = "4.0.0"
