package simulate

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"coppice.dev/coppice/internal/yamlfile"
)

// columns are those that a kind of CSV file has, in any order. The first that is required names the row.
type columns struct{ required, optional []string }

// row is a line of a CSV file. Its methods keep the first fault that they find.
type row struct {
	header, cells []string
	line          int
	separator     rune
	fault         error
}

var sumRow = regexp.MustCompile(`^(Grand )?(Totals?|TOTALS?):?$`)

// read calls each for every row below the header that is not blank. It returns the header.
func (c columns) read(file string, data []byte, each func(*row)) (header []string, _ error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	reader := csv.NewReader(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))))
	// No column has a separator in its name, so the file's first is the header's.
	if i := bytes.IndexAny(data, ",;\t"); i >= 0 {
		reader.Comma = rune(data[i])
	}
	reader.FieldsPerRecord, reader.TrimLeadingSpace = -1, reader.Comma != '\t'
	for rows := 0; ; {
		cells, err := reader.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("%s:%d: %w: put the whole cell in quotes, and double those inside it", file, syntax.StartLine, syntax.Err)
		}
		if errors.Is(err, io.EOF) && rows > 0 {
			return header, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s has no rows: give the header %s, and rows below it", file, strings.Join(c.required, ","))
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		r := &row{header: header, cells: cells, separator: reader.Comma}
		r.line, _ = reader.FieldPos(0)
		switch text := strings.Join(cells, ""); {
		case text == "":
		case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
			r.fail("this is not UTF-8 text: save the file as CSV in UTF-8")
		case header == nil:
			header, r.fault = c.check(cells)
		default:
			r.checkWidth()
			if name := r.text(c.required[0]); sumRow.MatchString(name) {
				r.fail("%q looks like the sum of other rows: remove it, or give it another name", name)
			}
			each(r)
			rows++
		}
		if r.fault != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, r.line, r.fault)
		}
	}
}

// check returns the names in a header. A column may have none, if it is empty.
func (c columns) check(cells []string) (header []string, _ error) {
	known := slices.Concat(c.required, c.optional)
	for _, cell := range cells {
		switch name := strings.ToLower(cell); {
		case name != "" && !slices.Contains(known, name):
			return nil, fmt.Errorf("the first row must name the columns, and there is no column %.40q: remove it, or %s", cell, yamlfile.Suggest(name, known))
		case name != "" && slices.Contains(header, name):
			return nil, fmt.Errorf("the column %q is there twice: remove one", name)
		default:
			header = append(header, name)
		}
	}
	for _, name := range c.required {
		if !slices.Contains(header, name) {
			return nil, fmt.Errorf("the column %q is missing: the header needs %s", name, strings.Join(c.required, ","))
		}
	}
	return header, nil
}

func (r *row) fail(format string, args ...any) {
	if r.fault == nil {
		r.fault = fmt.Errorf(format, args...)
	}
}

func (r *row) checkWidth() {
	for i, cell := range r.cells {
		if cell != "" && (i >= len(r.header) || r.header[i] == "") {
			r.fail("cell %d, %.40q, is under no column: name the column, or quote a cell that has %q in it", i+1, cell, r.separator)
		}
	}
}

// text is empty if the row or the file has no such cell.
func (r *row) text(column string) string {
	if i := slices.Index(r.header, column); i >= 0 && i < len(r.cells) {
		return r.cells[i]
	}
	return ""
}

func (r *row) require(columns ...string) {
	for _, column := range columns {
		if r.text(column) == "" {
			r.fail("%s is empty: fill it in, or remove the row", column)
		}
	}
}

// Where spreadsheets write semicolons, a point may group thousands.
var grouped = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)

// number is NaN if the cell is not one, and 0 if it is empty.
func (r *row) number(column string) float64 {
	text := cmp.Or(r.text(column), "0")
	if r.separator == ';' && grouped.MatchString(text) {
		r.fail("%s is %q, which can be read in two ways: write %s, or %[2]s0 for a fraction", column, text, strings.ReplaceAll(text, ".", ""))
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

func (r *row) whole(column string, least, most int64) int64 {
	value := r.number(column)
	if value != math.Trunc(value) || value < float64(least) || value > float64(most) {
		r.fail("%s is %.40q: write a whole number from %d to %d, in digits alone", column, r.text(column), least, most)
		return least
	}
	return int64(value)
}

// mostSeconds allows Unix times, but not those in milliseconds.
const mostSeconds = 4_000_000_000

func (r *row) seconds(column string) time.Duration {
	value := r.number(column)
	if math.IsNaN(value) || value < 0 || value > mostSeconds {
		r.fail("%s is %.40q: write seconds from 0 to %d, such as 5400 or 0.5", column, r.text(column), int64(mostSeconds))
		return 0
	}
	whole, fraction := math.Modf(value)
	return time.Duration(whole)*time.Second + time.Duration(math.Round(fraction*1e6))*time.Microsecond
}
