// Package redact keeps chart values out of errors. Templates, schemas and the API
// server all quote what they refuse, and any value may be a password.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	mask = "[value]"
	// Anything shorter is no secret, and masking it would shred the message.
	shortest = 4
	// A shorter value is masked only as a word: "prod" should leave "produce" alone.
	shortestInWord = 8
)

var quoted = regexp.MustCompile("['\"`]([^'\"`]+?)(?:\\.{3})?['\"`]")

// Error returns err's text with the values masked, and no way back to the original.
func Error(err error, values ...map[string]any) error {
	if err == nil {
		return nil
	}
	var secrets []string
	for _, tree := range values {
		secrets = collect(secrets, tree)
	}
	text := err.Error()
	// A parser quotes the piece of a value that it stopped at, as in: unknown anchor 'hunter2'.
	if strings.Contains(strings.ToLower(text), "yaml:") {
		for _, match := range quoted.FindAllStringSubmatch(text, -1) {
			if piece := match[1]; slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(secret, piece) }) {
				secrets = append(secrets, piece)
			}
		}
	}
	hidden := make([]bool, len(text))
	for _, secret := range secrets {
		if len(secret) >= shortest {
			hide(hidden, text, secret)
		}
	}
	var masked strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			masked.WriteString(mask)
		}
	}
	return errors.New(masked.String())
}

// collect adds each leaf under value, in the spellings that errors use.
func collect(secrets []string, value any) []string {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			secrets = collect(secrets, child)
		}
	case []any:
		for _, child := range value {
			secrets = collect(secrets, child)
		}
	case string:
		if len(value) < shortest {
			break
		}
		asJSON, _ := json.Marshal(value) // A string always encodes.
		asGo := strconv.Quote(value)
		secrets = append(secrets, value, asGo[1:len(asGo)-1], string(asJSON[1:len(asJSON)-1]), base64.StdEncoding.EncodeToString([]byte(value)))
		for line := range strings.Lines(value) {
			secrets = append(secrets, strings.TrimSpace(line))
		}
	case float64:
		secrets = append(secrets, strconv.FormatFloat(value, 'f', -1, 64), fmt.Sprint(value))
	case int64, json.Number:
		secrets = append(secrets, fmt.Sprint(value))
	}
	return secrets
}

func hide(hidden []bool, text, secret string) {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z' || text[i] >= '0' && text[i] <= '9')
	}
	for start := 0; ; start++ {
		offset := strings.Index(text[start:], secret)
		if offset < 0 {
			return
		}
		start += offset
		if end := start + len(secret); len(secret) >= shortestInWord || !inWord(start-1) && !inWord(end) {
			for i := start; i < end; i++ {
				hidden[i] = true
			}
		}
	}
}
