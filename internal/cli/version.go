package cli

import "runtime/debug"

// version is set by the linker in a release.
var version string

// currentVersion falls back on the module's version, which go install records.
func currentVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
