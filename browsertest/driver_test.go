package browsertest

import (
	"strings"
	"sync"
	"testing"
	"time"
)

// patience only ends a test that would otherwise hang. Nothing has to be quick.
const patience = 2 * time.Minute

// A browser is one running process, which the tests share.
type browser interface {
	// newTab opens an empty tab, and closes it when the test ends.
	newTab(t *testing.T, complaints *complaints) driver
}

// A driver does in one tab what a user would. Positions are in the window, in CSS pixels.
type driver interface {
	navigate(url string) error
	reload() error
	resize(width, height int) error
	// evaluate returns the string that an expression gives, or promises.
	evaluate(expression string) (string, error)
	moveTo(at point) error
	click(at point, times int) error
	drag(from, to point) error
	press(key rune) error
	paste() error
	print() error
}

type point struct{ X, Y float64 }

// These keys have no character, so they go by WebDriver's codes.
const (
	keyBackspace = "\ue003"
	keyTab       = "\ue004"
	keyEnter     = "\ue006"
	keyControl   = "\ue009"
	keyEscape    = "\ue00c"
	keyEnd       = "\ue010"
	keyHome      = "\ue011"
	keyLeft      = "\ue012"
	keyRight     = "\ue014"
)

// complaints gathers what should fail a test: a page's requests, its exceptions, and
// what its own security policy stopped.
type complaints struct {
	mu    sync.Mutex
	texts []string
}

func (c *complaints) add(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.texts = append(c.texts, text)
}

func (c *complaints) take() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	text := strings.Join(c.texts, "\n")
	c.texts = nil
	return text
}
