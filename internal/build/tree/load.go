package tree

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/salesrank/salesrank/internal/build/table"
	"github.com/salesrank/salesrank/rankfile"
)

// Load returns the tree in a file of definitions, or a new one if path is "".
func Load(path string) (*Tree, error) {
	definitions, err := Read(path)
	if err != nil {
		return nil, err
	}
	return Define(definitions)
}

// Read returns the definitions in a table of id, parent and name, in a table of
// id and path, or in Google's product taxonomy with or without its ids. It
// returns none if path is "".
func Read(path string) ([]Definition, error) {
	if path == "" {
		return nil, nil
	}
	files, err := table.Find(path)
	if err != nil {
		return nil, err
	}
	files, remove, err := table.Spool(files)
	if err != nil {
		return nil, err
	}
	defer remove()
	r := reader{ids: map[string]string{}}
	for _, file := range files {
		if err = r.readTaxonomy(file); errors.Is(err, errNotTaxonomy) {
			err = r.readTable(file)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(r.definitions) == 0 {
		return nil, fmt.Errorf("%s defines no category; want rows of id,parent,name", path)
	}
	r.linkPaths()
	return r.definitions, nil
}

type reader struct {
	definitions []Definition
	byPath      []int             // the definitions whose Parent is still a path
	ids         map[string]string // by path
}

var (
	errNotTaxonomy = errors.New("not a taxonomy")
	taxonomyLine   = regexp.MustCompile(`^(\d+)\s+-\s+(.*)$`)
)

func (r *reader) readTaxonomy(file table.File) error {
	t, err := table.OpenLines(file)
	if err != nil {
		return err
	}
	defer t.Close()
	known := false
	err = r.eachRow(t, func(row *table.Row) error {
		line := string(row.Cells[0])
		match := taxonomyLine.FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, "#"):
			known = known || strings.HasPrefix(table.Fold(line), "googleproducttaxonomy")
		case match != nil:
			known = true
			r.addPath(row, match[1], match[2])
		case known:
			r.addPath(row, "", line)
		default:
			return errNotTaxonomy
		}
		return nil
	})
	if err == nil && !known {
		return errNotTaxonomy
	}
	return err
}

const (
	fieldID = iota
	fieldParent
	fieldName
	fieldPath
)

var schema = &table.Schema{
	Fields: []table.Field{
		fieldID:     {Name: "id", Headers: []string{"category_id", "id", "term_id", "entity_id", "node_id", "code", "category", "slug"}},
		fieldParent: {Name: "parent", Headers: []string{"parent_id", "parent_category_id", "parent_category", "parent_code"}},
		fieldName:   {Name: "name", Headers: []string{"category_name", "title", "label", "category"}},
		fieldPath:   {Name: "path", Headers: []string{"category_path", "full_name", "breadcrumb"}},
	},
	Refine: func(m *table.Mapping) error {
		if !m.Has(fieldID) && !m.Has(fieldPath) {
			return errors.New("there is no id column; a category file has the header id,parent,name")
		}
		return nil
	},
}

func (r *reader) readTable(file table.File) error {
	t, err := table.Open(file, schema)
	if err != nil {
		return err
	}
	defer t.Close()
	return r.eachRow(t, func(row *table.Row) error {
		cell := func(field int) string { return string(row.Cells[field]) }
		switch {
		case t.Has(fieldParent) || cell(fieldParent) != "":
			r.definitions = append(r.definitions, Definition{cell(fieldID), cell(fieldName), cell(fieldParent), where(row)})
		case t.Has(fieldID) && cell(fieldID) == "":
			return row.Errorf(-1, "the id is empty")
		default:
			r.addPath(row, cell(fieldID), cmp.Or(cell(fieldPath), cell(fieldName), cell(fieldID)))
		}
		return nil
	})
}

func (r *reader) eachRow(t *table.Table, visit func(*table.Row) error) error {
	for {
		row, err := t.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(row)
		}
		if err != nil {
			return err
		}
		if len(r.definitions) > 2*rankfile.MaxCategories { // Define counts exactly, less repeats
			return row.Errorf(-1, "%v", errTooMany)
		}
	}
}

func where(row *table.Row) string { return fmt.Sprintf("%s:%d", row.Table.File.Name(), row.Line) }

// addPath defines a category by its path, which is also its id if it has none.
func (r *reader) addPath(row *table.Row, id, path string) {
	r.addLevels(id, splitPath(path), where(row))
}

func (r *reader) addLevels(id string, levels []string, where string) {
	path, last := strings.Join(levels, separator), len(levels)-1
	r.ids[path] = cmp.Or(id, path)
	if last > 0 {
		r.byPath = append(r.byPath, len(r.definitions))
	}
	if last >= rankfile.MaxDepth { // keep one level too many, for Define to refuse
		levels = append(levels[:rankfile.MaxDepth:rankfile.MaxDepth], levels[last])
		last = rankfile.MaxDepth
	}
	r.definitions = append(r.definitions, Definition{r.ids[path], levels[last], strings.Join(levels[:last], separator), where})
}

// linkPaths turns parents' paths into ids, defining the parents that no row did.
func (r *reader) linkPaths() {
	for i := 0; i < len(r.byPath); i++ { // it grows
		d := r.definitions[r.byPath[i]]
		if _, ok := r.ids[d.Parent]; !ok {
			r.addLevels("", splitPath(d.Parent), d.Where)
		}
		r.definitions[r.byPath[i]].Parent = r.ids[d.Parent]
	}
}
