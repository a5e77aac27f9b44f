//go:build !purego

#include "textflag.h"

// func fetch(p unsafe.Pointer, lines int)
TEXT ·fetch(SB), NOSPLIT, $0-16
	MOVQ p+0(FP), AX
	MOVQ lines+8(FP), CX

next:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	DECQ       CX
	JG         next
	RET

// func fetchEach(first unsafe.Pointer, size uintptr, indexes []uint32)
TEXT ·fetchEach(SB), NOSPLIT, $0-40
	MOVQ first+0(FP), AX
	MOVQ size+8(FP), BX
	MOVQ indexes_base+16(FP), SI
	MOVQ indexes_len+24(FP), CX
	JMP  check

next:
	MOVL       (SI), DX
	IMULQ      BX, DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $4, SI

check:
	DECQ CX
	JGE  next
	RET

// func fetchAll(start unsafe.Pointer, offsets []uint64)
TEXT ·fetchAll(SB), NOSPLIT, $0-32
	MOVQ start+0(FP), AX
	MOVQ offsets_base+8(FP), SI
	MOVQ offsets_len+16(FP), CX
	JMP  check

next:
	MOVQ       (SI), DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $8, SI

check:
	DECQ CX
	JGE  next
	RET
