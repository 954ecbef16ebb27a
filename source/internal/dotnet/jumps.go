package dotnet

import "encoding/binary"

// jumpAt reads the code at a return address. If it goes straight on to a jump within
// the method, jumpAt returns the offset of the jump's target, and otherwise 0.
func (t *Translator) jumpAt(body *methodBody, address uint64) uint32 {
	memory, err := t.process.Memory()
	if err != nil || t.arch != "amd64" {
		return 0
	}
	var code [48]byte
	n, _ := memory.ReadAt(code[:], int64(address)) // what is gone holds no jump
	distance, found := nextJump(code[:n])
	target := address + uint64(distance) - body.start
	if !found || target >= body.size {
		return 0
	}
	return uint32(target)
}

// nextJump passes over the x86-64 moves that put a call's result away, and returns
// how far from the start of the code the jump after them leads.
func nextJump(code []byte) (distance int64, found bool) {
	const shortJump, longJump, longestInstruction = 0xeb, 0xe9, 8
	for at := 0; at+longestInstruction <= len(code); {
		switch rest := code[at:]; rest[0] {
		case shortJump:
			return int64(at) + 2 + int64(int8(rest[1])), true
		case longJump:
			return int64(at) + 5 + int64(int32(binary.LittleEndian.Uint32(rest[1:]))), true
		}
		size := moveBytes(code[at:])
		if size == 0 {
			break
		}
		at += size
	}
	return 0, false
}

// moveBytes returns the size of a move between registers, or to or from the stack
// frame. It returns 0 for any other instruction.
func moveBytes(code []byte) int {
	const store, load, needsSIB = 0x89, 0x8b, 4
	size := 2
	if hasREXPrefix := code[0]&0xf0 == 0x40; hasREXPrefix {
		code, size = code[1:], 3
	}
	mode, base := code[1]>>6, code[1]&7
	switch {
	case code[0] != store && code[0] != load, mode == 0:
		return 0
	case mode == 3:
		return size
	case base == needsSIB:
		size++
	}
	if mode == 1 {
		return size + 1
	}
	return size + 4
}
