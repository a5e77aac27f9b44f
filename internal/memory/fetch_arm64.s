//go:build !purego

#include "textflag.h"

// func fetch(p unsafe.Pointer, lines int)
TEXT ·fetch(SB), NOSPLIT, $0-16
	MOVD p+0(FP), R0
	MOVD lines+8(FP), R1

next:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	SUBS $1, R1
	BGT  next
	RET

// func fetchAll(first unsafe.Pointer, size uintptr, indexes []uint64)
TEXT ·fetchAll(SB), NOSPLIT, $0-40
	MOVD first+0(FP), R0
	MOVD size+8(FP), R1
	MOVD indexes_base+16(FP), R2
	MOVD indexes_len+24(FP), R3
	B    check

next:
	MOVD.P  8(R2), R4
	MUL     R1, R4
	ADD     R0, R4
	PRFM    (R4), PLDL1KEEP

check:
	SUBS $1, R3
	BGE  next
	RET
