// Package packaging has only tests. They install the .deb on a throw-away Debian
// machine, booted with systemd, and use it there as a person and their agent would.
// They are skipped unless given the image that the script called machine builds:
//
//	go test ./packaging -timeout 30m -machine "$(packaging/machine)"
package packaging
