package dotnet

import "testing"

func TestNextJump(t *testing.T) {
	const none = 1 << 40
	for code, want := range map[string]int64{
		"\xe9\x00\xff\xff\xff":                 5 - 256, // jmp near
		"\xeb\xf0":                             2 - 16,  // jmp short
		"\x4c\x8b\xf0\xeb\x10":                 5 + 16,  // mov r14, rax
		"\x8b\xc8\x48\x89\x45\xe8\xeb\x00":     8,       // mov ecx, eax; mov [rbp-24], rax
		"\x48\x8b\x44\x24\x08\xeb\x00":         7,       // mov rax, [rsp+8]
		"\x48\x8b\x85\xe9\xfe\xff\xff\xeb\x00": 9,       // mov rax, [rbp-279]
		"\x48\x85\xc0\xeb\x00":                 none,    // test rax, rax
		"\xe8\xeb\x00\x00\x00":                 none,    // call
		"":                                     none,
	} {
		got, found := nextJump(append([]byte(code), make([]byte, 8)...))
		if found != (want != none) || found && got != want {
			t.Errorf("% x jumps by %d (%v), want %d", code, got, found, want)
		}
	}
}
