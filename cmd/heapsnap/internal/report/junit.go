package report

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// In JUnit XML a capture is a suite and a limit is a case. A broken limit is a
// failure; one that could not be checked is an error, never a skip.
type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suites []junitSuite `xml:"testsuite"`
}

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitSuite struct {
	junitTotals
	Cases  []junitCase `xml:"testcase"`
	Stdout *junitText  `xml:"system-out"`
	Stderr *junitText  `xml:"system-err"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Failure *junitText `xml:"failure"`
	Error   *junitText `xml:"error"`
}

type junitText struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr,omitempty"`
	Text    string `xml:",chardata"`
}

func writeJUnit(out render.Output, g Gate) error {
	all := junitSuites{junitTotals: junitTotals{Name: "heapsnap check"}}
	for _, c := range g.captures {
		all.add(junitSuiteOf(out, c, g))
	}
	if len(g.unreadable) > 0 {
		suite := junitSuite{junitTotals: junitTotals{Name: "unreadable files"}}
		for i, message := range g.unreadable {
			suite.add(junitCase{
				Name:  fmt.Sprintf("file %d", i+1),
				Error: &junitText{"unreadable", render.Inert(message), render.Inert(message)},
			})
		}
		all.add(suite)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	// Every line break left is the report's own, and reads better as one.
	_, err = fmt.Fprintln(out.Writer, xml.Header+strings.ReplaceAll(string(text), "&#xA;", "\n"))
	return err
}

func junitSuiteOf(out render.Output, c Checked, g Gate) junitSuite {
	suite := junitSuite{junitTotals: junitTotals{Name: render.Inert(c.Name)}}
	for _, r := range c.Results {
		test := junitCase{Name: render.Inert(fmt.Sprintf("%s=%s", r.Metric, r.LimitText))}
		problem := &junitText{string(r.Outcome), render.Inert(describeResult(r)), asText(out, func(p *page) {
			p.failure(c, r)
			if !c.Complete {
				p.notes(c.Warnings)
			}
		})}
		if r.Outcome == analyze.OutcomeOver {
			test.Failure = problem
		} else if !r.Passed {
			test.Error = problem
		}
		suite.add(test)
	}
	suite.Stdout = &junitText{Text: asText(out, func(p *page) {
		if fields := narrowing(c, g.Budget); len(fields) > 0 {
			p.Fields(fields...)
		}
		p.Table(resultTable(c))
		p.ignored(c.Ignored)
		p.notes(c.Notes)
	})}
	if warnings := slices.Concat(c.Warnings, g.remarks); len(warnings) > 0 {
		suite.Stderr = &junitText{Text: asText(out, func(p *page) { p.notes(warnings) })}
	}
	return suite
}

// asText returns a part of the text report, for an element's content.
func asText(out render.Output, describe func(*page)) string {
	var text strings.Builder
	out.Writer, out.Format, out.Color = &text, render.Text, false
	describe(newPage(out))
	return text.String()
}

func (s *junitSuite) add(test junitCase) {
	test.Class = s.Name
	s.Cases = append(s.Cases, test)
	s.Tests++
	if test.Failure != nil {
		s.Failures++
	} else if test.Error != nil {
		s.Errors++
	}
}

func (s *junitSuites) add(suite junitSuite) {
	s.Suites = append(s.Suites, suite)
	s.Tests, s.Failures, s.Errors = s.Tests+suite.Tests, s.Failures+suite.Failures, s.Errors+suite.Errors
}
