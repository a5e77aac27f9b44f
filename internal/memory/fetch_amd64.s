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

// func fetchAll(first unsafe.Pointer, size uintptr, indexes []uint64)
TEXT ·fetchAll(SB), NOSPLIT, $0-40
	MOVQ first+0(FP), AX
	MOVQ size+8(FP), BX
	MOVQ indexes_base+16(FP), SI
	MOVQ indexes_len+24(FP), CX
	JMP  check

next:
	MOVQ       (SI), DX
	IMULQ      BX, DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $8, SI

check:
	DECQ CX
	JGE  next
	RET
