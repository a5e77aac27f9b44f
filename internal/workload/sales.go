package workload

import (
	"cmp"
	"slices"
	"time"
)

const (
	blockSize = 1 << 14 // products; their totals stay in cache

	// Of 65,536 orders, so many are...
	retractedShare = 1311 // cancelled or refunded: 2%
	repeatedShare  = 655  // delivered twice: 1%
	bulkShare      = 13   // for 20 to 200 units

	maxRetractionHours = 96
	buyerCap           = 10 // the default of salesrank rank
	windowDays         = 30
)

// A block is a run of products of like popularity. Each hour of each block has
// a random stream of its own, so sales can be walked by hour or by product.
type block struct {
	first, size int
	offers      uint64 // orders in an hour if all sold like the first, times 2^16
}

// splitCatalog makes blocks in which the nth product gets pace/(n+5) orders an hour.
func splitCatalog(products int, pace float64) []block {
	var blocks []block
	for first := 0; first < products; {
		size := min(first/4+zipfShift, blockSize, products-first)
		blocks = append(blocks, block{first, size, uint64(pace * float64(size<<16) / float64(first+zipfShift))})
		first += size
	}
	return blocks
}

// A sale is one order: of one product, by a buyer who orders nothing else that day.
type sale struct {
	product int
	fate    uint64 // random bits that decide the rest
}

func (s sale) quantity() int {
	if uint16(s.fate) < bulkShare {
		return 20 + int(s.fate>>48)%181
	}
	return 1
}

// retractedAfter returns in how many hours the sale is taken back, or 0 for never.
func (s sale) retractedAfter() int64 {
	if uint16(s.fate>>16) < retractedShare {
		return 1 + int64(s.fate>>48)%maxRetractionHours
	}
	return 0
}

func (s sale) repeated() bool { return uint16(s.fate>>32) < repeatedShare }

// counted returns what the sale counts for in a ranking made age hours after
// its own hour began.
func (s sale) counted(age int64) int {
	if after := s.retractedAfter(); after != 0 && after < age {
		return 0
	}
	return min(s.quantity(), buyerCap)
}

// appendSales appends a block's sales in an hour, counted from 1970.
func (s *Shop) appendSales(dst []sale, b block, hour int64) []sale {
	r := stream(mix(s.saleKey + uint64(hour)<<32 + uint64(b.first)))
	for range (b.offers + r.next()>>48) >> 16 {
		draw := r.next()
		n := b.first + int(draw>>32*uint64(b.size)>>32)
		if uint64(uint32(draw))*uint64(n+zipfShift)>>32 < uint64(b.first+zipfShift) {
			dst = append(dst, sale{n, r.next()})
		}
	}
	return dst
}

// window returns the hours that count as of at: from first, and before end.
func window(at time.Time) (first, end int64) {
	end = at.Unix() / 3600
	return ((end-1)/24 - (windowDays - 1)) * 24, end
}

// An Order is one row of the shop's order log.
type Order struct {
	ID, Buyer uint64
	Product   int
	Quantity  int
	Time      time.Time
	State     string // paid, cancelled or refunded
}

// Orders returns the rows of the hour that starts at start, by time: its sales,
// some of them twice, and the retractions of earlier hours' sales.
func (s *Shop) Orders(start time.Time) []Order {
	hour := start.Unix() / 3600
	var orders []Order
	var sales []sale
	for age := range int64(maxRetractionHours + 1) {
		state := "paid"
		if age >= 24 {
			state = "refunded"
		} else if age > 0 {
			state = "cancelled"
		}
		for _, b := range s.blocks {
			sales = s.appendSales(sales[:0], b, hour-age)
			for _, sale := range sales {
				if age > 0 && sale.retractedAfter() != age {
					continue
				}
				r := stream(sale.fate)
				order := Order{
					ID: r.next(), Buyer: r.next(), Product: sale.product, Quantity: sale.quantity(),
					Time: time.Unix(hour*3600+int64(r.below(3600)), 0).UTC(), State: state,
				}
				orders = append(orders, order)
				if age == 0 && sale.repeated() {
					orders = append(orders, order)
				}
			}
		}
	}
	slices.SortFunc(orders, func(a, b Order) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	return orders
}
