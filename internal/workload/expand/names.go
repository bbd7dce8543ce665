package expand

import (
	"math"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// An Axis is something that can be scaled: a group or a clique, by its name in the
// template. The zero value is the set itself.
type Axis struct{ Group, Clique string }

// A NamePattern stands for the names of one sort of child, at every size.
type NamePattern struct {
	Kind string
	// Field is the name in the set that is most to the point.
	Field *field.Path
	words []word
}

// A word is what lies between two dashes: a text, or any index from first up to end.
type word struct {
	text       string
	axis       *Axis
	first, end int
	// skipped is how many indices of the axis have no name of this sort.
	skipped int
}

type words []word

func (w words) then(text string) words {
	w = slices.Clone(w)
	for part := range strings.SplitSeq(text, "-") {
		w = append(w, word{text: part})
	}
	return w
}

func (w words) index(axis Axis, skipped int) words {
	return append(slices.Clone(w), word{axis: &axis, end: math.MaxInt, skipped: skipped})
}

// NamePatterns returns the names that a valid set may give its children. Revisions
// and pods are left out: their names end in a hash, or at random.
func (b *Blueprint) NamePatterns() (all []NamePattern) {
	add := func(kind string, path *field.Path, name words) { all = append(all, NamePattern{kind, path, name}) }
	template, namePath, templatePath := &b.Set.Spec.Template, field.NewPath("metadata", "name"), field.NewPath("spec", "template")
	set := words{}.then(b.Set.Name)
	replica := set.index(Axis{}, 0)
	share := func(owner words, axis Axis, path *field.Path, i int, sharing grovev1.ResourceSharing) {
		if sharing.Scope == grovev1.ResourceSharingAllReplicas {
			owner = owner.then("all")
		} else {
			owner = owner.index(axis, 0)
		}
		add("ResourceClaim", path.Child("resourceSharing").Index(i).Child("name"), owner.then(sharing.Name))
	}
	add("PodGang", namePath, replica)
	add("Service", namePath, replica)
	for i, sharing := range template.ResourceSharing {
		share(set, Axis{}, templatePath, i, sharing.ResourceSharing)
	}
	for i, config := range template.PodCliqueScalingGroupConfigs {
		path, group, axis := templatePath.Child("podCliqueScalingGroups").Index(i), replica.then(config.Name), Axis{Group: config.Name}
		add(groupKind.Kind, path.Child("name"), group)
		add("PodGang", path.Child("name"), group.index(axis, int(*config.MinAvailable)))
		if config.ScaleConfig != nil {
			add("HorizontalPodAutoscaler", path.Child("name"), group)
		}
		for j, sharing := range config.ResourceSharing {
			share(group, axis, path, j, sharing.ResourceSharing)
		}
	}
	domains := map[string]bool{}
	for i := range template.Cliques {
		spec, path := &template.Cliques[i], templatePath.Child("cliques").Index(i)
		clique := replica.then(spec.Name)
		if config := template.ScalingGroupOf(spec.Name); config != nil {
			clique = replica.then(config.Name).index(Axis{Group: config.Name}, 0).then(spec.Name)
		}
		add(cliqueKind.Kind, path.Child("name"), clique)
		if spec.Spec.ScaleConfig != nil {
			add("HorizontalPodAutoscaler", path.Child("name"), clique)
		}
		for j, sharing := range spec.ResourceSharing {
			share(clique, Axis{Clique: spec.Name}, path, j, sharing)
		}
		if group, joins := b.Set.MNNVLGroupOf(spec); joins && !domains[group] {
			domains[group] = true
			add("ComputeDomain", namePath, replica.thenIfAny(group))
		}
	}
	return all
}

func (w words) thenIfAny(text string) words {
	if text == "" {
		return w
	}
	return w.then(text)
}

// AxisOf returns the axis of one of the set's groups or cliques, and where on the other axes
// it is. For nil, that is the set's own.
func (b *Blueprint) AxisOf(child metav1.Object) (axis Axis, at map[Axis]int) {
	switch child := child.(type) {
	case *grovev1.PodCliqueScalingGroup:
		place, _ := PlaceOf(child)
		return Axis{Group: strings.TrimPrefix(child.Name, ChildName(place.Set, place.Replica, ""))}, map[Axis]int{{}: place.Replica}
	case *grovev1.PodClique:
		place, _ := PlaceOf(child)
		axis, at = Axis{Clique: b.NameOf(child)}, map[Axis]int{{}: place.Replica}
		if config := b.Set.Spec.Template.ScalingGroupOf(axis.Clique); config != nil {
			at[Axis{Group: config.Name}] = place.Copy
		}
	}
	return axis, at
}

// Within narrows patterns to the indices from first up to end on an axis.
func Within(patterns []NamePattern, axis Axis, first, end int) []NamePattern {
	patterns = slices.Clone(patterns)
	for i := range patterns {
		patterns[i].words = slices.Clone(patterns[i].words)
		for j, w := range patterns[i].words {
			if w.axis != nil && *w.axis == axis {
				patterns[i].words[j].first, patterns[i].words[j].end = max(first-w.skipped, 0), end-w.skipped
			}
		}
	}
	return patterns
}

// AddedBy returns the names that growing an axis from one size to another adds.
func AddedBy(patterns []NamePattern, axis Axis, from, to int) []NamePattern {
	return slices.DeleteFunc(Within(patterns, axis, from, to), func(p NamePattern) bool {
		return !slices.ContainsFunc(p.words, func(w word) bool { return w.axis != nil && *w.axis == axis })
	})
}

// A Clash is a name that two children of one kind would both have.
type Clash struct {
	Kind, Name string
	// Field is that of the first.
	Field *field.Path
}

// Clashes returns one name for each of ours that one of theirs has too.
func Clashes(ours, theirs []NamePattern) (clashes []Clash) {
	for _, p := range ours {
		for _, other := range theirs {
			if name, ok := p.shared(other); ok {
				clashes = append(clashes, Clash{p.Kind, name, p.Field})
				break
			}
		}
	}
	return clashes
}

func (p NamePattern) shared(other NamePattern) (name string, ok bool) {
	if p.Kind != other.Kind || len(p.words) != len(other.words) {
		return "", false
	}
	var texts []string
	for i, w := range p.words {
		text, ok := w.shared(other.words[i])
		if !ok {
			return "", false
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, "-"), true
}

func (w word) shared(other word) (text string, ok bool) {
	if w.axis == nil && other.axis == nil {
		return w.text, w.text == other.text
	}
	w, other = w.asRange(), other.asRange()
	first := max(w.first, other.first)
	return strconv.Itoa(first), first < min(w.end, other.end)
}

// asRange leaves the range of a text empty unless it is spelt as an index would be.
func (w word) asRange() word {
	if i, err := strconv.Atoi(w.text); err == nil && strconv.Itoa(i) == w.text {
		w.first, w.end = i, i+1
	}
	return w
}

// Stems returns the names of the shorter sets whose children could be named like this set's.
func Stems(set string) (stems []string) {
	parts := words{}.then(set)
	for i, stem := 1, parts[0].text; i < len(parts); i, stem = i+1, stem+"-"+parts[i].text {
		if parts[i].numbers() {
			stems = append(stems, stem)
		}
	}
	return stems
}

// Extensible reports whether the children of a set with a longer name could be named like these.
func Extensible(set string, patterns []NamePattern) bool {
	return slices.ContainsFunc(patterns, func(p NamePattern) bool {
		return slices.ContainsFunc(p.words[strings.Count(set, "-")+2:], word.numbers)
	})
}

// numbers reports whether the word could be the one that follows a set's name.
func (w word) numbers() bool { return w.text == "all" || w.asRange().end > 0 }
