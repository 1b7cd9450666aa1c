package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link       = regexp.MustCompile(`(?:\]\(|src=")([^)"\s]+)`)
	code       = regexp.MustCompile("(?s)```.*?```")
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlugs = regexp.MustCompile(`[^\pL\pN _-]`)
)

func prose(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return code.ReplaceAllString(string(text), "")
}

func anchors(page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

func manual(t *testing.T) (pages []string) {
	if err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			pages = append(pages, path)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return pages
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range append(manual(t), "../README.md", "../CHANGELOG.md", "../CONTRIBUTING.md") {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			target, anchor, _ := strings.Cut(match[1], "#")
			path := page
			if target != "" {
				path = filepath.Join(filepath.Dir(page), target)
			}
			if _, err := os.Stat(path); err != nil || anchor != "" && !slices.Contains(anchors(prose(t, path)), anchor) {
				t.Errorf("%s links to %s, which is not there", page, match[1])
			}
		}
	}
}

func TestTheContentsListEveryPage(t *testing.T) {
	contents := prose(t, "README.md")
	for _, page := range manual(t) {
		if page != "README.md" && !strings.Contains(contents, "("+filepath.ToSlash(page)+")") {
			t.Errorf("README.md lacks %s", page)
		}
	}
}
