// Package floorplan draws blocks, racks and hosts with the pods on them, as text.
//
// A rack is a box with a row for each pod or idle host, and a cell for each GPU.
// The drawing says the same with and without colour.
package floorplan

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Host is a node and what runs on it.
type Host struct {
	Block, Rack, Name string
	GPUs              int
	Pods              []Pod
}

// Pod is one occupant of a host.
type Pod struct {
	// Team is what the pod belongs to. The pods of a team share a colour.
	Team string
	// Role tells it from the others in its team, and may be empty.
	Role string
	GPUs int
}

func (p Pod) label() string { return strings.TrimSpace(p.Team + " " + p.Role) }

// Draw returns the drawing. Racks stand side by side as far as the width allows.
func Draw(hosts []Host, style Style) string {
	hosts = slices.SortedFunc(slices.Values(hosts), func(a, b Host) int {
		return cmp.Or(cmp.Compare(a.Block, b.Block), cmp.Compare(a.Rack, b.Rack), cmp.Compare(a.Name, b.Name))
	})
	d := measure(hosts, style)
	var out strings.Builder
	for _, block := range runs(hosts, func(h Host) string { return h.Block }) {
		out.WriteString(style.Paint(Bold, block[0].Block) + "\n")
		racks := runs(block, func(h Host) string { return h.Rack })
		for aisle := range slices.Chunk(racks, max(1, (style.Width+1)/(d.innerWidth()+len("|  | ")))) {
			for _, line := range d.aisle(aisle) {
				out.WriteString(line + "\n")
			}
		}
	}
	return out.String()
}

// drawing holds what all racks share: their columns and the teams' colours.
type drawing struct {
	Style
	nameWidth, gpuWidth, labelWidth int
	inks                            map[string]Ink
}

func measure(hosts []Host, style Style) *drawing {
	d := &drawing{Style: style, inks: map[string]Ink{}}
	for _, host := range hosts {
		// A rack's name stands above the hosts' names, and needs a space after it.
		d.nameWidth = max(d.nameWidth, width(host.Name), width(host.Rack)+1)
		d.gpuWidth = max(d.gpuWidth, host.GPUs)
		for _, pod := range host.Pods {
			d.labelWidth = max(d.labelWidth, width(pod.label()))
			if _, ok := d.inks[pod.Team]; !ok {
				d.inks[pod.Team] = palette[len(d.inks)%len(palette)]
			}
		}
	}
	return d
}

func (d *drawing) innerWidth() int { return d.nameWidth + 1 + d.gpuWidth + 1 + d.labelWidth }

// aisle draws racks side by side, all equally tall.
func (d *drawing) aisle(racks [][]Host) []string {
	rows := make([][]string, len(racks))
	height := 0
	for i, rack := range racks {
		for _, host := range rack {
			rows[i] = append(rows[i], d.host(host)...)
		}
		height = max(height, len(rows[i]))
	}

	inner, wall := d.innerWidth(), d.Paint(Faint, "│")
	lines := make([]string, height+2)
	for i, rack := range racks {
		name := rack[0].Rack
		lines[0] += d.Paint(Faint, "┌ ") + name + d.Paint(Faint, " "+strings.Repeat("─", inner-width(name))+"┐") + " "
		for y := range height {
			row := strings.Repeat(" ", inner)
			if y < len(rows[i]) {
				row = rows[i][y]
			}
			lines[y+1] += wall + " " + row + " " + wall + " "
		}
		lines[height+1] += d.Paint(Faint, "└"+strings.Repeat("─", inner+2)+"┘") + " "
	}
	for y := range lines {
		lines[y] = strings.TrimSuffix(lines[y], " ")
	}
	return lines
}

// host draws a row for each pod, largest first. The first row has the host's
// name and all its GPUs.
func (d *drawing) host(host Host) []string {
	pods := slices.SortedFunc(slices.Values(host.Pods), func(a, b Pod) int {
		return cmp.Or(cmp.Compare(b.GPUs, a.GPUs), cmp.Compare(a.label(), b.label()))
	})
	cells, free := "", host.GPUs
	for _, pod := range pods {
		taken := min(pod.GPUs, free)
		cells += d.Paint(d.inks[pod.Team], strings.Repeat("■", taken))
		free -= taken
	}
	cells += d.Paint(Faint, strings.Repeat("·", free)) + strings.Repeat(" ", d.gpuWidth-host.GPUs)

	lead := d.Paint(Faint, pad(host.Name, d.nameWidth)) + " " + cells + " "
	if len(pods) == 0 {
		return []string{lead + pad("", d.labelWidth)}
	}
	rows := make([]string, len(pods))
	for i, pod := range pods {
		rows[i] = lead + d.Paint(d.inks[pod.Team], pad(pod.label(), d.labelWidth))
		lead = pad("", d.nameWidth+1+d.gpuWidth-1) + d.Paint(Faint, "+") + " "
	}
	return rows
}

// runs splits sorted hosts wherever the key changes.
func runs(hosts []Host, key func(Host) string) [][]Host {
	var all [][]Host
	for i, host := range hosts {
		if i == 0 || key(host) != key(hosts[i-1]) {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], host)
	}
	return all
}

func width(text string) int { return utf8.RuneCountInString(text) }

func pad(text string, to int) string { return text + strings.Repeat(" ", to-width(text)) }
