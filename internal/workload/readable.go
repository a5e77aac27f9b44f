package workload

import (
	"fmt"
	"strings"
)

// readablePace is how much busier the readable shop is than the reference.
const readablePace = 40

// readableAisles has a department and aisle on each line, then its leaves. A
// leaf is its name and, after a slash, what one of its products is called.
const readableAisles = `Sports Equipment > Cycling: Helmets/Bike Helmet, Bike Lights/Bike Light, Locks/Bike Lock, Pumps/Floor Pump
Sports Equipment > Fitness: Yoga Mats/Yoga Mat, Dumbbells/Dumbbell Set, Jump Ropes/Jump Rope
Sports Equipment > Camping: Tents/Two-Person Tent, Sleeping Bags/Sleeping Bag, Headlamps/Headlamp
Home & Kitchen > Cookware: Skillets/Skillet, Saucepans/Saucepan, Knives/Chef's Knife, Cutting Boards/Cutting Board
Home & Kitchen > Coffee & Tea: Kettles/Kettle, Grinders/Coffee Grinder, Mugs/Travel Mug
Home & Kitchen > Bed & Bath: Pillows/Pillow, Sheets/Sheet Set, Towels/Bath Towel
Electronics > Audio: Headphones/Headphones, Speakers/Speaker, Microphones/Microphone
Electronics > Computing: Keyboards/Keyboard, Mice/Mouse, Monitors/Monitor, Webcams/Webcam
Electronics > Power: Chargers/Wall Charger, Cables/USB-C Cable, Power Banks/Power Bank
Clothing > Women: Jackets/Women's Jacket, Pants/Women's Pants, Shoes/Women's Trainers
Clothing > Men: Jackets/Men's Jacket, Pants/Men's Pants, Shoes/Men's Trainers
Toys & Games > Games: Board Games/Board Game, Puzzles/Jigsaw Puzzle, Card Games/Card Game
Toys & Games > Outdoor Play: Kites/Kite, Scooters/Scooter
Garden > Tools: Pruners/Pruning Shears, Hoses/Garden Hose, Gloves/Gardening Gloves
Garden > Growing: Planters/Planter, Grow Lights/Grow Light
Pet Supplies > Dogs: Leashes/Dog Leash, Dog Beds/Dog Bed
Pet Supplies > Cats: Scratchers/Scratching Post, Fountains/Water Fountain
Office > Writing: Notebooks/Notebook, Pens/Fountain Pen
Office > Desk: Lamps/Desk Lamp, Organizers/Desk Organizer`

var (
	brands = strings.Fields(`Alderway Birchline Copperfen Dunmoor Elmstead Fernhill Glenbrae Harrowby Ivorne Juniro
		Kestwick Larkmoor Marlowen Norcrest Oakhollow Pinegate Quillby Rowanfield Stonemere Thistlen`)
	styles = strings.Fields("Classic Compact Everyday Essential Lightweight Premium Pro Signature Sturdy Deluxe")
	colors = strings.Fields("Black White Navy Red Olive Gray Teal Sand")
)

// readableTree has paths for ids, as most shops' catalogues do.
func readableTree() *tree {
	t := &tree{nouns: map[int]string{}}
	known := map[string]int{}
	add := func(parent int, name string) int {
		id := name
		if parent >= 0 {
			id = t.categories[parent].ID + " > " + name
		}
		if _, ok := known[id]; !ok {
			known[id] = len(t.categories)
			t.categories = append(t.categories, Category{id, name, parent})
		}
		return known[id]
	}
	var leaves []int
	for line := range strings.SplitSeq(readableAisles, "\n") {
		path, shelves, _ := strings.Cut(line, ": ")
		department, aisle, _ := strings.Cut(path, " > ")
		parent := add(add(-1, department), aisle)
		for shelf := range strings.SplitSeq(shelves, ", ") {
			name, noun, _ := strings.Cut(shelf, "/")
			leaves = append(leaves, add(parent, name))
			t.nouns[leaves[len(leaves)-1]] = noun
		}
	}
	t.weigh(leaves, func(i int) float64 { return float64(2 + mix(uint64(i))%5) })
	return t
}

// Title returns the nth product's title in a readable shop, and otherwise "".
func (s *Shop) Title(n int) string {
	if !s.config.Readable {
		return ""
	}
	r := stream(mix(s.titleKey + uint64(n)))
	one := func(words []string) string { return words[r.below(len(words))] }
	return fmt.Sprintf("%s %s %s, %s", one(brands), one(styles), s.tree.nouns[s.AppendLeaves(nil, n)[0]], one(colors))
}
