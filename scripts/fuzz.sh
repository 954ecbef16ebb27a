#!/bin/sh
# Usage: fuzz.sh TIME [INPUTS [PATTERN]]
# Runs each fuzz test for TIME, and then on until it has had INPUTS inputs. PATTERN
# chooses tests by their line "PACKAGE NAME". Each process is held to 2 GiB, so that an
# input which takes more is a failure. It ends each test with a line of totals.
set -eu
time=$1 wanted=${2:-0} pattern=${3:-.}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cache=$(go env GOCACHE)/fuzz
# Go's fuzzer reads every coverage counter after each input. With counters in the
# libraries too, that takes longer than most inputs do, so only our own code gets them.
coverage="$(go list -m)/...=-d=libfuzzer"

# On a busy machine, Go's fuzzer may report the end of its time as a failure.
endedWithItsTime() { grep -q '^ *context deadline exceeded$' "$work/log" && ! grep -q 'Failing input' "$work/log"; }

# fuzz LIMIT runs the target for a time or a count, and adds to the inputs.
fuzz() {
	if ! (
		cd "$folder"
		ulimit -d 2097152
		"$work/test" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "$1" -test.fuzzminimizetime 10x \
			-test.fuzzcachedir "$cache/$package" ${FUZZPARALLEL:+-test.parallel "$FUZZPARALLEL"}
	) >"$work/log" 2>&1 && ! endedWithItsTime; then
		tail -n 40 "$work/log"
		exit 1
	fi
	more=$(sed -n 's/.*execs: \([0-9]*\).*/\1/p' "$work/log" | tail -n 1)
	inputs=$((inputs + ${more:-0}))
}

for package in $(go list ./...); do
	folder=$(go list -f '{{.Dir}}' "$package")
	built=
	for target in $(cat "$folder"/*_test.go 2>/dev/null | sed -n 's/^func \(Fuzz[A-Za-z]*\)(.*/\1/p'); do
		echo "$package $target" | grep -Eq "$pattern" || continue
		[ "$built" ] || go test -c -gcflags "$coverage" -o "$work/test" "$package"
		built=yes inputs=0 start=$(date +%s)
		fuzz "$time"
		[ "$inputs" -ge "$wanted" ] || fuzz "$((wanted - inputs))x"
		echo "$package $target: $inputs inputs in $(($(date +%s) - start)) s"
	done
done
