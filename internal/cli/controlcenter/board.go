package controlcenter

import (
	"bytes"
	"encoding/json"
	"sync"
)

// sections are parts of what the page shows, as JSON by name.
type sections map[string]json.RawMessage

// put panics on a value that JSON cannot hold, which only a mistake in its type can cause.
func put[T any](s sections, name string, value T) {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	s[name] = data
}

// board holds the latest of each section. Nothing is queued, so a slow page
// skips to the present and costs no memory.
type board struct {
	mu       sync.Mutex
	latest   sections
	versions map[string]int
	version  int
	changed  chan struct{} // closed and replaced at each new version
}

func newBoard() *board {
	return &board{latest: sections{}, versions: map[string]int{}, changed: make(chan struct{})}
}

// post replaces sections, all in one version.
func (b *board) post(news sections) {
	b.mu.Lock()
	defer b.mu.Unlock()
	next := b.version + 1
	for name, data := range news {
		if !bytes.Equal(b.latest[name], data) {
			b.latest[name], b.versions[name], b.version = data, next, next
		}
	}
	if b.version == next {
		close(b.changed)
		b.changed = make(chan struct{})
	}
}

// since returns the sections that are newer than a version, the present version,
// and a channel that is closed when there is another.
func (b *board) since(version int) (news sections, present int, changed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	news = sections{}
	for name, data := range b.latest {
		if b.versions[name] > version {
			news[name] = data
		}
	}
	return news, b.version, b.changed
}
