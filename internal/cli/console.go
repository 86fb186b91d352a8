package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// A colour is an ANSI graphics parameter.
type colour string

const (
	bold   colour = "1"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

// A stream is standard output or standard error.
type stream struct {
	io.Writer
	terminal bool
}

func newStream(f *os.File) stream {
	return stream{Writer: f, terminal: term.IsTerminal(int(f.Fd()))}
}

// paint colours text on a terminal, unless NO_COLOR is set.
func (s stream) paint(c colour, text string) string {
	if !s.terminal || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func (s stream) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(s, format, args...)
}

// A console is a command's standard streams.
type console struct {
	stdin     io.Reader
	stdinRead bool
	stdout    stream
	stderr    stream
}

func newConsole() *console {
	return &console{stdin: os.Stdin, stdout: newStream(os.Stdout), stderr: newStream(os.Stderr)}
}

func (c *console) errorf(format string, args ...any) {
	c.stderr.printf("%s %s\n", c.stderr.paint(red, "error:"), plainLines(fmt.Sprintf(format, args...)))
}

func (c *console) warnf(format string, args ...any) {
	c.stderr.printf("%s %s\n", c.stderr.paint(yellow, "warning:"), plainLines(fmt.Sprintf(format, args...)))
}

// plainLines keeps a message, which may quote a module or an object, from commanding the terminal.
func plainLines(message string) string {
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		lines[i] = oneLine(line)
	}
	return strings.Join(lines, "\n")
}

// printJSON prints a command's result for --format json.
func printJSON[T any](c *console, result T) error {
	encoder := json.NewEncoder(c.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// maxFileBytes is the most that a command reads from one file.
const maxFileBytes = 64 << 20

// read returns the content of a file that the user named; "-" is standard input.
func (c *console) read(name string) ([]byte, error) {
	r := c.stdin
	if name == "-" {
		if c.stdinRead {
			return nil, usagef("only one argument can be - (standard input)")
		}
		c.stdinRead = true
	} else {
		f, err := os.Open(name)
		if err != nil {
			return nil, usageError{err}
		}
		defer f.Close()
		r = f
	}
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return nil, usageError{err}
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MiB for one file", displayName(name), maxFileBytes>>20)
	}
	return data, nil
}

// displayName is how messages refer to a file argument.
func displayName(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}
