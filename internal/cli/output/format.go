// Package output prints the plugin's reports: as text for people, or as JSON or YAML.
//
// Names and messages come from other people, so none reaches a terminal with its control
// characters. All text goes through a [Page], which sees to that.
package output

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"coppice.dev/coppice/internal/cli/floorplan"
)

// Format is the value of --output. It is empty for text.
type Format string

const (
	formatJSON Format = "json"
	formatYAML Format = "yaml"
)

// AddFlag gives a command --output.
func AddFlag(command *cobra.Command) *Format {
	format := new(Format)
	command.Flags().VarP(format, "output", "o", "print the result as json or yaml")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp)))
	return format
}

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "format" }

// Set implements pflag.Value.
func (f *Format) Set(value string) error {
	if *f = Format(strings.ToLower(value)); *f != formatJSON && *f != formatYAML {
		return errors.New("use json or yaml")
	}
	return nil
}

// A Report is a command's result. Its JSON is what programs read.
type Report interface{ Draw(*Page) }

// Print writes a report in the format.
func (f *Format) Print(out io.Writer, report Report) error {
	if *f == "" {
		_, err := io.WriteString(out, draw(report, floorplan.StyleOf(out)))
		return err
	}
	var data strings.Builder
	encoder := json.NewEncoder(&data)
	encoder.SetIndent("", "    ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(report); err != nil {
		return err
	}
	text := escape(data.String())
	if *f == formatYAML {
		converted, err := yaml.JSONToYAML([]byte(text))
		if err != nil {
			return err
		}
		text = escape(string(converted))
	}
	_, err := io.WriteString(out, text)
	return err
}

// escape deals with what the encoders leave: JSON's escapes only the first 32 control characters.
func escape(encoded string) string {
	return replace(encoded, func(r rune) bool { return r != '\n' && unsafe(r) }, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

// Clean spells out the characters that a terminal would act on, line breaks among them.
func Clean(text string) string {
	return replace(text, unsafe, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func unsafe(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// replace also turns bytes that are not UTF-8 into U+FFFD.
func replace(text string, matches func(rune) bool, with func(rune) string) string {
	var result strings.Builder
	for _, r := range text {
		if matches(r) {
			result.WriteString(with(r))
		} else {
			result.WriteRune(r)
		}
	}
	return result.String()
}

// Exit is an error that only sets the exit code, as the report has said the rest.
type Exit int

func (e Exit) Error() string { return "exit code " + strconv.Itoa(int(e)) }
