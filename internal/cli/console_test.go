package cli

import "testing"

func TestColour(t *testing.T) {
	for name, c := range map[string]struct {
		terminal      bool
		noColor, want string
	}{
		"on a terminal": {true, "", "\x1b[31mx\x1b[0m"},
		"in a pipe":     {false, "", "x"},
		"with NO_COLOR": {true, "1", "x"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TERM", "xterm")
			t.Setenv("NO_COLOR", c.noColor)
			if got := (stream{terminal: c.terminal}).paint(red, "x"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
